// Values and variables with operators, for the code that synth writes itself. A number takes the
// other operand's type.
#pragma once

#include "kernel/builder.hpp"
#include "synth/isa/mnemonic.hpp"

namespace synth::kernel {

class Node {
 public:
  Node(Builder& builder, ValueId id) : b_(&builder), id_(id) {}
  static Node of(Builder& builder, DType dtype, std::int64_t number) {
    return {builder, builder.constant(Scalar::of(number).cast(dtype))};
  }

  [[nodiscard]] Builder& builder() const { return *b_; }
  [[nodiscard]] ValueId id() const { return id_; }
  [[nodiscard]] Type type() const { return {dtype(), lanes()}; }
  [[nodiscard]] DType dtype() const { return b_->type(id_).dtype; }
  [[nodiscard]] int lanes() const { return b_->type(id_).lanes; }
  [[nodiscard]] int width() const { return 8 * size_of(dtype()); }

  /// A constant of this type.
  [[nodiscard]] Node like(Number auto number) const {
    return Node(*b_, b_->constant(Scalar::of(number).cast(dtype()))).splat(lanes());
  }
  [[nodiscard]] Node as(DType to) const { return make(Op::convert, {to, lanes()}); }
  [[nodiscard]] Node as_unsigned() const { return as(integer_dtype(size_of(dtype()), false)); }
  /// The same bits, in as many lanes as they fill.
  [[nodiscard]] Node view(DType to) const {
    return make(Op::view,
                {to, to == DType::boolean ? lanes() : lanes() * size_of(dtype()) / size_of(to)});
  }
  /// As a signed integer.
  [[nodiscard]] Node bits() const { return view(integer_dtype(size_of(dtype()), true)); }
  [[nodiscard]] Node splat(int count) const {
    return count == 1 ? *this : make(Op::splat, {dtype(), count});
  }
  /// A scalar in `count` lanes, or else this vector of as many.
  [[nodiscard]] Node broadcast(int count) const { return lanes() == count ? *this : splat(count); }
  [[nodiscard]] Node lane(int index) const {
    return lanes() == 1 ? *this : make(Op::extract, {dtype()}, none, none, index);
  }
  [[nodiscard]] Node with_lane(int index, Node scalar) const;
  /// Lane i is lane `pick(i)` of this vector followed by `other`.
  [[nodiscard]] Node shuffle(Node other, int count, auto pick) const {
    Value value{Op::shuffle, {dtype(), count}, {id_, other.id_, none}};
    for (int i = 0; i < count; ++i) value.bytes[i] = static_cast<std::uint8_t>(pick(i));
    return {*b_, b_->make(value)};
  }
  /// In each register, byte b is byte `pick(b)` of this followed by `other`.
  [[nodiscard]] Node permute(Node other, auto pick) const {
    Value control{Op::constant, {DType::uint8, 16}};
    for (int b = 0; b < 16; ++b) control.bytes[b] = static_cast<std::uint8_t>(pick(b));
    return make(Op::permute, type(), other.id_, b_->declare(control));
  }
  /// 0, 1, 2 and so on, in the lanes of this type.
  [[nodiscard]] Node lane_numbers() const;

  [[nodiscard]] Node apply(Op op) const { return make(op, type()); }
  [[nodiscard]] Node apply(Op op, Node other) const {
    return make(op, is_comparison(op) ? Type{DType::boolean, lanes()} : type(), other.id_);
  }
  /// An instruction with this as its first source, and a result of type `to`.
  [[nodiscard]] Node native(const auto& mnemonic, DType to, std::optional<Node> second = {}) const {
    return make(Op::native, {to, lanes()}, second ? second->id_ : none, none, mnemonic.index);
  }

#define SYNTH_OPERATOR(symbol, expression)                      \
  Node operator symbol(Node other) const { return expression; } \
  Node operator symbol(Number auto other) const { return *this symbol like(other); }
  SYNTH_OPERATOR(+, apply(Op::add, other))
  SYNTH_OPERATOR(-, apply(Op::sub, other))
  SYNTH_OPERATOR(*, apply(Op::mul, other))
  SYNTH_OPERATOR(/, apply(Op::div, other))
  SYNTH_OPERATOR(&, apply(Op::and_, other))
  SYNTH_OPERATOR(|, apply(Op::or_, other))
  SYNTH_OPERATOR(^, apply(Op::xor_, other))
  SYNTH_OPERATOR(<, apply(Op::less, other))
  SYNTH_OPERATOR(>, other.apply(Op::less, *this))
  SYNTH_OPERATOR(<=, apply(Op::less_equal, other))
  SYNTH_OPERATOR(>=, other.apply(Op::less_equal, *this))
#undef SYNTH_OPERATOR
  [[nodiscard]] Node is(Node other) const { return apply(Op::equal, other); }
  [[nodiscard]] Node is(Number auto other) const { return is(like(other)); }
  Node operator-() const { return apply(Op::neg); }
  Node operator~() const { return *this ^ -1; }
  Node operator<<(int count) const { return make(Op::shl_by, type(), none, none, count); }
  /// Fills with the sign if the type has one.
  Node operator>>(int count) const {
    return make(is_signed(dtype()) ? Op::sar_by : Op::shr_by, type(), none, none, count);
  }
  [[nodiscard]] Node shift_in_zeros(int count) const {
    return make(Op::shr_by, type(), none, none, count);
  }

  /// For a bool.
  [[nodiscard]] Node select(Node a, Node b) const {
    return make(Op::select, a.type(), a.id_, b.id_);
  }
  [[nodiscard]] Node min(Node other) const { return apply(Op::min, other); }
  [[nodiscard]] Node max(Node other) const { return apply(Op::max, other); }
  [[nodiscard]] Node fma(Node factor, Node addend) const {
    return make(Op::fma, type(), factor.id_, addend.id_);
  }

  [[nodiscard]] Node make(Op op, Type result, ValueId b = none, ValueId c = none,
                          std::int64_t number = 0) const {
    return {*b_, b_->make({op, result, {id_, b, c}, number})};
  }

 private:
  Builder* b_;
  ValueId id_;
};

inline Node Node::lane_numbers() const {
  std::vector<Scalar> numbers(lanes());
  for (int i = 0; i < lanes(); ++i) numbers[i] = Scalar::of(i);
  return {*b_, b_->constant(dtype(), numbers)};
}

inline Node Node::with_lane(int index, Node scalar) const {
  if (lanes() == 1) return scalar;
  return shuffle(scalar.splat(lanes()), lanes(),
                 [&](int i) { return i == index ? lanes() + i : i; });
}

/// The vector whose lane i is the scalar `lane(i)`. Those of a mask pass through doublewords.
Node join_lanes(int count, auto lane) {
  const Node first = lane(0);
  const bool is_mask = first.dtype() == DType::boolean;
  const auto held = [&](Node x) { return is_mask ? -x.as(DType::int64) : x; };
  Node whole = held(first).splat(count);
  for (int i = 1; i < count; ++i) whole = whole.with_lane(i, held(lane(i)));
  return is_mask ? whole.view(DType::boolean) : whole;
}

class Cell {
 public:
  explicit Cell(Node initial) : b_(&initial.builder()), id_(b_->variable(initial.id())) {}
  Cell(Builder& builder, VariableId id) : b_(&builder), id_(id) {}

  [[nodiscard]] VariableId id() const { return id_; }
  Node operator*() const { return {*b_, b_->read(id_)}; }
  void set(Node value) const { b_->add(Assign{id_, value.id()}); }

 private:
  Builder* b_;
  VariableId id_;
};

void when(Node condition, auto body) {
  Builder& b = condition.builder();
  const auto known = b.uniform(condition.id());
  if (!known) return b.add(If{condition.id(), b.nested(body)});
  if (known->bits != 0) body();
}

void repeat(const Cell& counter, std::int64_t step, Builder& b, auto body, bool pipelines = true) {
  b.add(Repeat{counter.id(), step, b.nested(body), pipelines});
}

void repeat_while(Builder& b, auto condition, auto body) {
  b.add(While{b.nested([&] {
    b.add(Test{condition().id()});
    body();
  })});
}

/// Adds a loop like `loop`, from 0 to `end`. `body` gets its index, and may change it.
void count_to(Node end, Loop loop, auto body) {
  Builder& b = end.builder();
  loop.begin = end.like(0).id();
  loop.end = end.id();
  loop.body = b.open();
  loop.index = b.declare({Op::index, end.type()});
  body(Node(b, loop.index), loop);
  b.close();
  b.add(std::move(loop));
}

/// For lowered code.
inline Node load(Node address, Type type, int offset = 0) {
  return address.make(Op::load, type, none, none, offset);
}
inline void store(Node address, Node value, int offset = 0) {
  address.builder().add(Store{address.id(), none, value.id(), offset});
}

}  // namespace synth::kernel

// The Builder's algebra. It never touches float arithmetic, which must round as the guest does.
#include <tuple>

#include "kernel/builder.hpp"
#include "kernel/node.hpp"
#include "support/bytes.hpp"

namespace synth::kernel {
namespace {

bool commutes(Op op) { return op == Op::add || op == Op::mul || is_bitwise(op) || op == Op::equal; }

std::optional<std::uint64_t> evaluate(Op op, Scalar a, Scalar b) {
  const auto less = [](Scalar x, Scalar y) {
    return is_signed(x.dtype) ? x.as<std::int64_t>() < y.as<std::int64_t>() : x.bits < y.bits;
  };
  switch (op) {
    case Op::add: return a.bits + b.bits;
    case Op::sub: return a.bits - b.bits;
    case Op::mul: return a.bits * b.bits;
    case Op::and_: return a.bits & b.bits;
    case Op::or_: return a.bits | b.bits;
    case Op::xor_: return a.bits ^ b.bits;
    case Op::min: return less(a, b) ? a.bits : b.bits;
    case Op::max: return less(a, b) ? b.bits : a.bits;
    case Op::less: return less(a, b);
    case Op::less_equal: return !less(b, a);
    case Op::equal: return a.bits == b.bits;
    default: return std::nullopt;
  }
}

}  // namespace

ValueId Builder::fold_conversion(const Value& value) {
  const ValueId a = value.args[0];
  const Value from = tree[a];
  const DType dtype = value.type.dtype;
  if (from.type == value.type) return a;
  if (const auto number = uniform(a); number && from.type.lanes == value.type.lanes) {
    // An SPU truncates where the host would round, but a literal is rounded as it is written.
    const bool exact = value.op == Op::view || from.type.weak ||
                       !(is_float(dtype) || is_float(from.type.dtype)) ||
                       number->cast(dtype).cast(number->dtype).bits == number->bits;
    const bool is_mask = value.op == Op::view && dtype == DType::boolean;
    if (exact && !is_mask) {
      Scalar result =
          value.op == Op::view ? Scalar::from_bits(dtype, number->bits) : number->cast(dtype);
      result.weak = value.type.weak;
      return Node(*this, constant(result)).splat(value.type.lanes).id();
    }
  }
  if (!optimise_) return none;
  if (value.op == Op::view)
    return from.op == Op::view && from.type.dtype != DType::boolean && dtype != DType::boolean
               ? make({Op::view, value.type, {from.args[0], none, none}})
               : none;
  if (!is_integer(dtype) || !is_integer(from.type.dtype) ||
      size_of(dtype) > size_of(from.type.dtype))
    return none;
  if (from.op == Op::convert && is_integer(type(from.args[0]).dtype))
    return Node(*this, from.args[0]).as(dtype).id();
  // The low bits of these depend only on the low bits of their arguments, and an SPU is slow at 64.
  const bool low_bits =
      from.op <= Op::mul
          ? from.op >= Op::add
          : is_bitwise(from.op) || (from.op == Op::shl_by && from.number < 8 * size_of(dtype));
  if (!low_bits || tree.isa != Isa::spu || size_of(from.type.dtype) != 8 || size_of(dtype) == 8 ||
      narrowing_ >= 6)
    return none;
  Value narrow{from.op, value.type, from.args, from.number};
  ++narrowing_;
  for (ValueId& arg : narrow.args) arg = arg == none ? none : Node(*this, arg).as(dtype).id();
  --narrowing_;
  return make(narrow);
}

ValueId Builder::fold_shift(const Value& value, std::uint64_t count) {
  const Node x(*this, value.args[0]);
  const unsigned width = 8 * size_of(value.type.dtype);
  const bool fills = value.op == Op::shr && is_signed(value.type.dtype);
  if (count >= width && !fills) return x.like(0).id();
  return make({value.op == Op::shl ? Op::shl_by
               : fills             ? Op::sar_by
                                   : Op::shr_by,
               value.type,
               {x.id(), none, none},
               std::min<std::int64_t>(std::min<std::uint64_t>(count, width), width - 1)});
}

ValueId Builder::fold_integers(const Value& value) {
  const auto [a, b, c] = value.args;
  const Op op = value.op;
  const DType dtype = type(a).dtype;
  const auto result = [&](std::uint64_t bits) {
    Scalar number = Scalar::from_bits(value.type.dtype, bits);
    number.weak = value.type.weak;
    return Node(*this, constant(number)).splat(value.type.lanes).id();
  };
  const auto x = uniform(a);
  if (op >= Op::shl_by && op <= Op::sar_by) {
    if (value.number == 0) return a;
    if (x && op == Op::shl_by) return result(x->bits << value.number);
    return x && x->bits >> (8 * size_of(dtype) - 1) == 0 ? result(x->bits >> value.number) : none;
  }
  if (op == Op::neg && x) return result(0 - x->bits);
  const auto y = b != none ? uniform(b) : std::nullopt;
  if (const auto bits = x && y ? evaluate(op, *x, *y) : std::nullopt) {
    return result(is_comparison(op) && value.type.dtype != DType::boolean ? 0 - *bits
                                                                          : *bits);  // a mask
  }
  // The Recorder's tree stays as it was written.
  if (!optimise_ || b == none) return none;
  const Node left(*this, a);
  const auto has_addend = [&](ValueId id) {
    return tree[id].op == Op::add && is_constant(tree[id].args[1]) && !type(id).is_vector();
  };
  if (!y) {
    // A constant addend moves outwards, where it can become an address's displacement.
    if (op != Op::add || !has_addend(b)) return none;
    const auto [inner, addend, unused] = tree[b].args;
    return (left + Node(*this, inner) + Node(*this, addend)).id();
  }
  if (op == Op::shl || op == Op::shr) return fold_shift(value, y->bits);
  const bool all_ones = y->bits == Scalar::of(-1).cast(dtype).bits;
  if ((y->bits == 0 && (op == Op::add || op == Op::sub || op == Op::or_ || op == Op::xor_)) ||
      (all_ones && op == Op::and_))
    return a;
  if (y->bits == 0 && ((op >= Op::mul && op <= Op::floor_mod) || op == Op::and_)) return b;
  if (op == Op::sub) return (left + Node(*this, result(0 - y->bits))).id();
  if ((op == Op::add || op == Op::xor_) && tree[a].op == op && uniform(tree[a].args[1])) {
    const auto [inner, addend, unused] = tree[a].args;
    return make({op, value.type, {inner, make({op, value.type, {addend, b, none}}), none}});
  }
  if (!std::has_single_bit(y->bits) || y->bits >> 63 != 0 || dtype == DType::boolean) return none;
  const int log = std::countr_zero(y->bits);
  if (op == Op::mul) return (left << log).id();
  if (op == Op::floor_div || (op == Op::div && !is_signed(dtype))) return (left >> log).id();
  return op == Op::floor_mod || (op == Op::rem && !is_signed(dtype))
             ? (left & static_cast<std::int64_t>(y->bits - 1)).id()
             : none;
}

ValueId Builder::fold_extraction(const Value& value) {
  ValueId from = value.args[0];
  auto lane = static_cast<int>(value.number);
  while (optimise_ && tree[from].op == Op::shuffle)
    std::tie(from, lane) = tree.origin(tree[from], lane);
  if (from != value.args[0]) return Node(*this, from).lane(lane).id();
  if (tree[from].op == Op::splat) return tree[from].args[0];
  if (!optimise_ || !is_constant(from)) return none;
  const DType dtype = value.type.dtype;
  const int size = size_of(dtype);
  return constant(Scalar::from_bits(
      dtype, read_bytes(&tree[from].bytes[value.number * size], size, std::endian::big)));
}

ValueId Builder::fold(Value& value) {
  auto& [a, b, c] = value.args;
  if (value.op == Op::convert || value.op == Op::view) return fold_conversion(value);
  if (value.op == Op::select) {
    if (const auto condition = uniform(a)) return condition->bits != 0 ? b : c;
    const auto flips = optimise_ && tree[a].op == Op::xor_ && type(a).dtype == DType::boolean
                           ? uniform(tree[a].args[1])
                           : std::nullopt;
    if (flips && flips->bits != 0) value.args = {tree[a].args[0], c, b};
    return b == c ? b : none;
  }
  if (value.op == Op::extract) return fold_extraction(value);
  if (value.op == Op::splat && is_constant(a) &&
      value.type.lanes * size_of(value.type.dtype) == 16 && value.type.dtype != DType::boolean) {
    return constant(value.type.dtype, std::vector(value.type.lanes, tree[a].scalar()));
  }
  if (value.op == Op::frame || value.op > Op::equal) return none;
  if (commutes(value.op) && uniform(a)) std::swap(a, b);
  return is_float(type(a).dtype) ? none : fold_integers(value);
}

}  // namespace synth::kernel

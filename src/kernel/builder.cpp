#include "kernel/builder.hpp"

#include <algorithm>

namespace synth::kernel {

std::string_view name_of(Op op) {
  constexpr std::array names{"addition",  "subtraction", "multiplication",
                             "division",  "vmadd",       "negation",
                             "&",         "|",           "^",
                             "<<",        ">>",          "comparison",
                             "selection", "conversion",  "broadcast"};
  return is_pure(op) ? names[static_cast<int>(op) - static_cast<int>(Op::add)] : "access";
}

ValueId Builder::declare(Value value) {
  value.block = is_free(value.op) ? 0 : block();
  tree.values.push_back(value);
  return static_cast<ValueId>(tree.values.size()) - 1;
}

ValueId Builder::constant(Scalar scalar) {
  return declare({.op = Op::constant,
                  .type = {scalar.dtype, 1, scalar.weak},
                  .number = static_cast<std::int64_t>(scalar.bits)});
}

ValueId Builder::constant(DType dtype, std::span<const Scalar> lanes) {
  const int size = size_of(dtype);
  Value value{Op::constant, {dtype, 16 / size}};
  for (int b = 0; b < 16; ++b) {
    const Scalar lane = lanes[b / size % lanes.size()].cast(dtype);
    value.bytes[b] = static_cast<std::uint8_t>(lane.bits >> 8 * (size - 1 - b % size));
  }
  return declare(value);
}

ValueId Builder::fold(const Value& value) {
  const auto [a, b, c] = value.args;
  const DType dtype = value.type.dtype;
  if (value.op == Op::convert && type(a) == value.type) return a;
  if (type(a).is_vector()) return none;
  const auto result = [&](Scalar scalar) {
    return constant({dtype, value.type.weak, scalar.bits});
  };
  if (is_constant(a)) {
    const Scalar x = tree[a].scalar();
    if (value.op == Op::convert) return result(x.cast(dtype));
    if (value.op == Op::splat) return constant(dtype, {&x, 1});
    if (value.op == Op::shl) return result(Scalar::from_bits(dtype, x.bits << value.number));
  }
  if (!is_integer(dtype)) return none;
  if ((value.op == Op::shl || value.op == Op::shr) && value.number == 0) return a;
  if (b == none || c != none || !is_constant(b)) return none;
  const std::uint64_t y = tree[b].scalar().bits;
  if ((value.op == Op::add || value.op == Op::sub) && y == 0) return a;
  if ((value.op == Op::mul || value.op == Op::div) && y == 1) return a;
  if (!is_constant(a)) {
    const bool shifts = value.op == Op::mul || (value.op == Op::div && !is_signed(dtype));
    if (!shifts || !std::has_single_bit(y)) return none;
    return make({value.op == Op::mul ? Op::shl : Op::shr,
                 value.type,
                 {a, none, none},
                 std::countr_zero(y)});
  }
  const std::uint64_t x = tree[a].scalar().bits;
  switch (value.op) {
    case Op::add: return result(Scalar::from_bits(dtype, x + y));
    case Op::sub: return result(Scalar::from_bits(dtype, x - y));
    case Op::mul: return result(Scalar::from_bits(dtype, x * y));
    default: return none;
  }
}

ValueId Builder::make(Value value) {
  if (is_pure(value.op)) {
    const bool commutes = value.op == Op::add || value.op == Op::mul ||
                          (value.op >= Op::and_ && value.op <= Op::xor_);
    if (commutes && is_constant(value.args[0])) std::swap(value.args[0], value.args[1]);
    if (const ValueId folded = fold(value); folded != none) return folded;
  }
  const ValueId id = declare(value);
  BlockId& home = tree.values[id].block;
  if (hoist_ && is_pure(value.op)) {
    home = 0;
    for (const ValueId arg : value.args) {
      if (arg != none && depth(tree[arg].block) > depth(home)) home = tree[arg].block;
    }
  }
  tree.blocks[home].push_back({Define{id}, where});
  return id;
}

VariableId Builder::variable(ValueId initial) {
  const auto id = static_cast<VariableId>(tree.variables.size());
  tree.variables.push_back({type(initial), block()});
  add(Assign{id, initial});
  return id;
}

ValueId Builder::read(VariableId variable) {
  return make({.op = Op::read, .type = tree.variables[variable].type, .number = variable});
}

int Builder::add_raw(const Instruction& instruction) {
  const int index = static_cast<int>(tree.raw.size());
  tree.raw.push_back({instruction, where});
  std::vector<Statement>& statements = tree.blocks[block()];
  Raw* run = statements.empty() ? nullptr : std::get_if<Raw>(&statements.back().what);
  if (run != nullptr && run->first + run->count == index) {
    run->count += 1;
  } else {
    add(Raw{index, 1});
  }
  return index;
}

BlockId Builder::open() {
  depths_.push_back(static_cast<int>(open_.size()));
  open_.push_back(static_cast<BlockId>(tree.blocks.size()));
  tree.blocks.emplace_back();
  return block();
}

Node Node::like(std::int64_t number) const {
  const Node scalar(*b_, b_->constant(Scalar::of(number).cast(type().dtype)));
  return type().is_vector() ? scalar.splat() : scalar;
}

Node Node::as(DType dtype) const { return make(Op::convert, {dtype, type().lanes}); }

Node Node::splat() const { return make(Op::splat, {type().dtype, 16 / size_of(type().dtype)}); }

}  // namespace synth::kernel

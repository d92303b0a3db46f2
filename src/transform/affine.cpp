#include "transform/affine.hpp"

namespace synth::transform {

bool Affine::contains(ValueId id, int& budget) const {
  if (id == loop_.index || is_invariant(id)) return true;
  const Value& value = source_[id];
  const auto [a, b, unused] = value.args;
  // Narrow and unsigned types wrap at values that subscripts really take.
  const bool linear_type = value.type.dtype == DType::int32 || value.type.dtype == DType::int64 ||
                           value.type.dtype == DType::uint64;
  if (!linear_type || value.type.is_vector() || --budget < 0) return false;
  switch (value.op) {
    case Op::add:
    case Op::sub: return contains(a, budget) && contains(b, budget);
    case Op::mul:
      return (is_invariant(a) || is_invariant(b)) && contains(a, budget) && contains(b, budget);
    case Op::neg:
    case Op::shl_by:
    case Op::convert: return contains(a, budget);
    default: return false;
  }
}

Node Affine::at(ValueId id, Node index) const {
  if (id == loop_.index) return index;
  if (is_invariant(id)) return copy_of_(id);
  const Value& value = source_[id];
  const Node first = at(value.args[0], index);
  return first.make(value.op, value.type,
                    value.args[1] != none ? at(value.args[1], index).id() : none, none,
                    value.number);
}

Node Affine::slope(ValueId id, Node one) const {
  if (id == loop_.index) return one;
  if (is_invariant(id)) return one.like(0);
  const Value& value = source_[id];
  const auto [a, b, unused] = value.args;
  if (value.op == Op::mul)
    return is_invariant(a) ? slope(b, one) * copy_of_(a).as(one.dtype())
                           : slope(a, one) * copy_of_(b).as(one.dtype());
  const Node first = slope(a, one);
  if (value.op == Op::add || value.op == Op::sub) return first.apply(value.op, slope(b, one));
  if (value.op == Op::shl_by)
    return first * static_cast<std::int64_t>(std::uint64_t{1} << value.number);
  return value.op == Op::neg ? -first : first;
}

}  // namespace synth::transform

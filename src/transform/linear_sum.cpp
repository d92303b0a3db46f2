#include "transform/linear_sum.hpp"

#include "object/abi.hpp"

namespace synth::transform {
namespace {

using namespace kernel;

/// Adds `factor` times the value, looking through the arithmetic that has at least `size` bytes.
void add_terms(LinearSum& sum, const Tree& tree, ValueId id, std::int64_t factor, int size,
               int depth = 0) {
  // These keep every product far from overflow.
  constexpr int deepest = 8;
  constexpr std::int64_t largest = 1 << 24;
  const Value& value = tree[id];
  const auto is_wide = [&](ValueId each) {
    return is_integer(tree[each].type.dtype) && size_of(tree[each].type.dtype) >= size;
  };
  const auto small_constant = [&](ValueId each) -> std::optional<std::int64_t> {
    const std::int64_t number = tree[each].number;
    return tree[each].op == Op::constant && number > -largest && number < largest
               ? std::optional(number)
               : std::nullopt;
  };
  const auto follow = [&](int arg, std::int64_t times) {
    add_terms(sum, tree, value.args[arg], factor * times, size, depth + 1);
  };
  if (depth < deepest && std::abs(factor) < largest && is_wide(id)) {
    if (const auto number = small_constant(id))
      return static_cast<void>(sum.constant += factor * *number);
    if (value.op == Op::add || value.op == Op::sub) {
      follow(0, 1);
      return follow(1, value.op == Op::add ? 1 : -1);
    }
    if (value.op == Op::convert && is_wide(value.args[0])) return follow(0, 1);
    if (value.op == Op::shl_by && value.number < 24) return follow(0, 1 << value.number);
    if (const auto times = value.op == Op::mul ? small_constant(value.args[1]) : std::nullopt)
      return follow(0, *times);
  }
  if ((sum.terms[id] += factor) == 0) sum.terms.erase(id);
}

}  // namespace

LinearSum LinearSum::address(const Tree& tree, ValueId array, ValueId index, int size) {
  const int width = size_of(object::size_dtype(tree.isa));
  LinearSum sum;
  add_terms(sum, tree, array, 1, width);
  add_terms(sum, tree, index, size, width);
  return sum;
}

LinearSum combined(LinearSum sum, std::int64_t factor, const LinearSum& other) {
  sum.constant += factor * other.constant;
  for (const auto& [id, own] : other.terms) {
    if ((sum.terms[id] += factor * own) == 0) sum.terms.erase(id);
  }
  return sum;
}

}  // namespace synth::transform

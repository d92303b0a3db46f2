#include "transform/carried.hpp"

#include <fmt/core.h>

namespace synth::transform {

using namespace kernel;

void Carried::note(const Statement& statement) {
  for (const ValueId id : tree_.operands(statement)) ++uses_[id];
  const auto* define = std::get_if<Define>(&statement.what);
  if (define != nullptr && tree_[define->value].op == Op::read &&
      is_outer_(static_cast<VariableId>(tree_[define->value].number)))
    reads_[define->value] = statement.where.line;
  const auto* assign = std::get_if<Assign>(&statement.what);
  if (assign != nullptr && is_outer_(assign->variable))
    updates_.emplace_back(*assign, statement.where.line);
}

/// Whether the value is the variable combined with others by `op` alone, and used only once.
bool Carried::accumulates(ValueId id, VariableId variable, std::optional<Op>& op) {
  const Value& value = tree_[id];
  const DType own = tree_.variables[variable].type.dtype;
  if (uses_[id] != 1 || is_float(value.type.dtype) != is_float(own) ||
      size_of(value.type.dtype) < size_of(own))
    return false;
  if (value.op == Op::read) return value.number == variable && reads_.erase(id) == 1;
  if (value.op == Op::convert)
    return accumulates(value.args[0], variable, op) && op != Op::min && op != Op::max;
  const std::optional<Op> family = reduction_of(value.op);
  if (!family || op.value_or(*family) != *family) return false;
  op = family;
  if (value.op == Op::fma) return accumulates(value.args[2], variable, op);
  return accumulates(value.args[0], variable, op) ||
         (value.op != Op::sub && accumulates(value.args[1], variable, op));
}

std::map<VariableId, Op> Carried::reductions(const char* advice) {
  std::map<VariableId, Op> found;
  for (const auto& [update, line] : updates_) {
    const auto known = found.find(update.variable);
    std::optional<Op> op = known != found.end() ? std::optional(known->second) : std::nullopt;
    if (!accumulates(update.value, update.variable, op) || !op)
      throw Obstacle(
          fmt::format("the variable assigned in line {} is carried from trip to trip", line));
    if (is_float(tree_[update.value].type.dtype) && advice != nullptr)
      throw Obstacle(
          fmt::format("the float reduction in line {} would be reordered; {}", line, advice));
    found[update.variable] = *op;
  }
  for (const auto& [read, line] : reads_) {
    if (uses_[read] > 0)
      throw Obstacle(fmt::format("line {} reads a variable that the loop changes", line));
  }
  return found;
}

}  // namespace synth::transform

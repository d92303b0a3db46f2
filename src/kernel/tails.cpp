#include "kernel/tails.hpp"

#include <algorithm>

namespace synth::kernel {
namespace {

bool has_tail(const Tree& tree, ValueId id) { return (tree[id].traits & trait::lanes) != 0; }

/// Passes the trait on from each vector that has it to those made from it.
void spread_tails(Tree& tree, BlockId body) {
  std::multimap<ValueId, ValueId> users;
  std::multimap<ValueId, VariableId> assigned;
  std::multimap<VariableId, ValueId> reads;
  std::vector<ValueId> pending;
  tree.walk(body, [&](const Statement& statement) {
    const auto* assign = std::get_if<Assign>(&statement.what);
    if (assign != nullptr && tree.variables[assign->variable].block >= body)
      assigned.emplace(assign->value, assign->variable);
    const auto* define = std::get_if<Define>(&statement.what);
    if (define == nullptr || !tree[define->value].type.is_vector()) return;
    const Value& value = tree[define->value];
    for (const ValueId arg : value.args) users.emplace(arg, define->value);
    if (value.op == Op::read) reads.emplace(value.number, define->value);
    if (has_tail(tree, define->value)) pending.push_back(define->value);
  });
  const auto reach = [&](auto range) {
    for (auto it = range.first; it != range.second; ++it) {
      if (!has_tail(tree, it->second)) pending.push_back(it->second);
      tree.values[it->second].traits |= trait::lanes;
    }
  };
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    reach(users.equal_range(id));
    for (auto [it, end] = assigned.equal_range(id); it != end; ++it) {
      reach(reads.equal_range(it->second));
      reads.erase(it->second);
    }
  }
}

}  // namespace

std::optional<Node> lanes_to_reduce(Recorder& r, Node vector) {
  const std::optional<Node> active = r.active_lanes(vector.lanes());
  if (!active || has_tail(r.tree, vector.id())) return active;
  // Until it is settled, this must not look like a constant.
  const Node masked(r, r.declare({Op::active, {DType::boolean}}));
  const auto outermost =
      std::ranges::find_if(r.scopes, [](const Scope& scope) { return scope.loop.active != none; });
  outermost->undecided.emplace_back(vector.id(), masked.id());
  return masked.splat(vector.lanes()).select(*active, active->like(1));
}

void settle_reductions(Recorder& r, const Scope& loop) {
  if (!loop.undecided.empty()) spread_tails(r.tree, loop.body);
  for (const auto& [vector, masked] : loop.undecided) {
    r.tree.values[masked] = {
        .op = Op::constant, .type = {DType::boolean}, .number = has_tail(r.tree, vector) ? 1 : 0};
  }
}

}  // namespace synth::kernel

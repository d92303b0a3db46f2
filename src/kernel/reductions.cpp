#include "kernel/reductions.hpp"

#include <algorithm>

namespace synth::kernel {
namespace {

[[noreturn]] void reject(const Recorder& r) {
  r.fail(
      "a parallel loop can only update an outer variable with one of + * vmin vmax & | ^, and "
      "cannot read it otherwise");
}

}  // namespace

void note_update(Recorder& r, Scope& loop, VariableId variable, ValueId value) {
  const Tree& tree = r.tree;
  // Looks for the variable among the terms, keeping the way back from each.
  std::map<ValueId, ValueId> user{{value, none}};
  std::vector<ValueId> pending{value};
  std::optional<Op> op;
  bool converts = false;
  ValueId found = none;
  while (!pending.empty() && found == none) {
    const ValueId id = pending.back();
    pending.pop_back();
    const Value& term = tree[id];
    if (term.op == Op::read && term.number == variable && term.block >= loop.body) found = id;
    if (!op) op = reduction_of(term.op);
    const bool keeps_kind = term.op == Op::convert &&
                            is_float(term.type.dtype) == is_float(tree[term.args[0]].type.dtype);
    if (!keeps_kind && (!op || reduction_of(term.op) != op)) continue;
    for (std::size_t i = term.op == Op::fma ? 2 : 0; i < (term.op == Op::sub ? 1 : 3); ++i) {
      if (term.args[i] != none && user.emplace(term.args[i], id).second)
        pending.push_back(term.args[i]);
    }
  }
  if (found == none || !op) reject(r);
  for (ValueId id = found; id != none; id = user[id]) {
    converts |= tree[id].op == Op::convert;
    loop.chains.insert(id);
  }
  auto& reductions = loop.loop.reductions;
  const auto known = std::ranges::find(reductions, variable, &Reduction::variable);
  if ((known != reductions.end() && known->op != op) ||
      (converts && (op == Op::min || op == Op::max)))
    reject(r);
  if (known == reductions.end()) reductions.push_back({variable, *op});
}

void check_reductions(const Recorder& r, const Scope& loop) {
  for (const ValueId read : loop.reads) {
    const bool reduced =
        std::ranges::count(loop.loop.reductions, r.tree[read].number, &Reduction::variable) != 0;
    if (reduced && r.uses(read) > 0 && !loop.chains.contains(read)) reject(r);
  }
  for (const ValueId value : loop.chains) {
    if (r.uses(value) > 1) reject(r);
  }
}

}  // namespace synth::kernel

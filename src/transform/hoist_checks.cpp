// for i in begin..end:   ->   if the loop runs: check f(first); check f(last)
//   check f(i); ...           for i in begin..end: ...
//
// A check stays where it is if a branch or an early exit could pass it by.
#include <set>

#include "transform/affine.hpp"
#include "transform/passes.hpp"
#include "transform/rewriter.hpp"

namespace synth::transform {
namespace {

class CheckHoister : public Rewriter {
  using Rewriter::Rewriter;

  void rewrite(const Statement& statement) override {
    if (!hoisted_.contains(&statement)) Rewriter::rewrite(statement);
  }

  void loop(const Loop& loop) override {
    const Affine affine(source, loop, [&](ValueId id) { return (*this)[id]; });
    std::vector<const Statement*> checks;
    for (const Statement& statement : source.blocks[loop.body]) {
      const auto* check = std::get_if<Check>(&statement.what);
      if (check != nullptr && !loop.leaves_early && affine.contains(check->index) &&
          affine.is_invariant(check->extent))
        checks.push_back(&statement);
    }
    if (!checks.empty()) add_checks(loop, affine, checks);
    Rewriter::loop(loop);
  }

  void add_checks(const Loop& loop, const Affine& affine,
                  const std::vector<const Statement*>& checks) {
    const Node begin = (*this)[loop.begin];
    const Node end = (*this)[loop.end];
    const Where outer = b.where;
    when(loop.step > 0 ? end > begin : begin > end, [&] {
      const Node span = (loop.step > 0 ? end - begin : begin - end).as_unsigned();
      const Node last = begin + ((span - 1) / std::abs(loop.step)).as(begin.dtype()) * loop.step;
      std::set<std::pair<ValueId, ValueId>> done;
      for (const Statement* statement : checks) {
        const auto& check = std::get<Check>(statement->what);
        b.where = statement->where;
        for (const Node index : {begin, last}) {
          const Check moved{affine.at(check.index, index).id(), mapped(check.extent),
                            check.message};
          if (done.emplace(moved.index, moved.extent).second) b.add(moved);
        }
      }
      b.where = outer;
    });
    hoisted_.insert(checks.begin(), checks.end());
  }

  std::set<const Statement*> hoisted_;
};

}  // namespace

Tree hoist_checks(const Tree& tree) { return CheckHoister(tree).run(); }

}  // namespace synth::transform

// for i in begin..end:   ->   if the loop runs: check f(first); check f(last)
//   check f(i); ...           for i in begin..end: ...
//
// A check stays where it is if a branch or an early exit could pass it by. An SPU cannot buffer
// such a subscript, so a loop to be simdized gets a second version for when none can fail.
#include <set>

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
    const Affine affine = affine_in(loop);
    std::vector<const Statement*> checks;
    for (const Statement& statement : source.blocks[loop.body]) {
      const auto* check = std::get_if<Check>(&statement.what);
      if (check != nullptr && !loop.leaves_early && affine.contains(*check))
        checks.push_back(&statement);
    }
    if (!checks.empty()) add_checks(loop, affine, checks);
    drop_repeats(loop, checks);
    if (source.isa != Isa::spu || loop.simd == Loop::Simd::no || loop.leaves_early)
      return Rewriter::loop(loop);
    add_versions(loop, affine);
  }

  /// Under a branch, a hoisted check would only be repeated.
  void drop_repeats(const Loop& loop, const std::vector<const Statement*>& checks) {
    std::set<std::pair<ValueId, ValueId>> done;
    for (const Statement* each : checks)
      done.emplace(std::get<Check>(each->what).index, std::get<Check>(each->what).extent);
    for (const Statement& statement : source.blocks[loop.body]) {
      if (done.empty() || !std::holds_alternative<If>(statement.what)) continue;
      source.walk(statement, [&](const Statement& each) {
        const auto* check = std::get_if<Check>(&each.what);
        if (check != nullptr && done.contains({check->index, check->extent}))
          hoisted_.insert(&each);
      });
    }
  }

  Node has_trips(const Loop& loop) {
    return loop.step > 0 ? (*this)[loop.end] > (*this)[loop.begin]
                         : (*this)[loop.begin] > (*this)[loop.end];
  }

  std::array<Node, 2> first_and_last(const Loop& loop) {
    const Node begin = (*this)[loop.begin];
    const Node span = span_of(loop).as_unsigned();
    return {begin, begin + ((span - 1) / std::abs(loop.step)).as(begin.dtype()) * loop.step};
  }

  void add_versions(const Loop& loop, const Affine& affine) {
    std::vector<const Statement*> checks;
    Node safe = Node::of(b, DType::boolean, 1);
    source.walk(loop.body, [&](const Statement& each) {
      const auto* check = std::get_if<Check>(&each.what);
      if (check == nullptr || hoisted_.contains(&each) || !affine.contains(*check)) return;
      checks.push_back(&each);
      for (const Node at : first_and_last(loop)) safe = safe & affine.holds_at(*check, at);
    });
    if (checks.empty()) return Rewriter::loop(loop);
    hoisted_.insert(checks.begin(), checks.end());
    when(safe, [&] { Rewriter::loop(loop); });
    for (const Statement* each : checks) hoisted_.erase(each);
    Loop plain = loop;
    plain.simd = Loop::Simd::no;
    plain.chooses_buffers = false;
    when(~safe, [&] { Rewriter::loop(plain); });
  }

  void add_checks(const Loop& loop, const Affine& affine,
                  const std::vector<const Statement*>& checks) {
    const Where outer = b.where;
    when(has_trips(loop), [&] {
      std::set<std::pair<ValueId, ValueId>> done;
      for (const Statement* statement : checks) {
        const auto& check = std::get<Check>(statement->what);
        b.where = statement->where;
        for (const Node index : first_and_last(loop)) {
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

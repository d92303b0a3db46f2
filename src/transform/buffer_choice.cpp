#include "transform/buffer_choice.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace synth::transform {
namespace {

constexpr int most_streams = 16, fewest_trips = 16;

}  // namespace

BufferChoice::BufferChoice(const Tree& tree, const Statement& whole, bool buffered)
    : tree_(tree), top_(&tree.loops[std::get<For>(whole.what).loop]), buffered_(buffered) {
  tree.walk(whole, [&](const Statement& statement) {
    if (const auto* s = std::get_if<For>(&statement.what)) add_loop(tree.loops[s->loop]);
  });
  const auto add_rest = [&](const Statement& statement) { add_other(statement); };
  tree.walk(whole, add_rest);
  for (const auto& [number, subroutine] : tree.callees(whole)) tree.walk(*subroutine, add_rest);
  for (const Use& use : uses) {
    if (use.reference.is_store) keep_together(use);
  }
}

std::string BufferChoice::obstacle_of(const Reference& own, const Loop& loop) const {
  const auto begin = tree_.uniform(loop.begin);
  const auto end = tree_.uniform(loop.end);
  if (!own.slope) return "its subscript is not a constant multiple of the loop's index";
  if (own.slope == 0) return "it stays in one place";
  if (!own.is_contiguous() || loop.step != 1) return "it does not move up by one element";
  if (loop.leaves_early) return "its loop can end a trip early";
  if (tree_.space(own.statement->space).parameter < none) return "its extent is not known to fit";
  if (begin && end && end->as<double>() - begin->as<double>() < fewest_trips)
    return "its loop is short";
  if (own.may_be_outside) return "it is under a condition, and may be outside the array";
  if (own.is_store && own.is_conditional && &loop != top_)
    return "other workers may own the elements that it passes by";
  return {};
}

void BufferChoice::add_loop(const Loop& loop) {
  std::set<LinearSum::Terms> rows;
  for (Reference& own : find_references(tree_, loop)) {
    if (own.access != Access::remote) continue;
    std::string obstacle = buffered_ ? obstacle_of(own, loop) : "buffers are not in use";
    if (obstacle.empty() && rows.insert(own.rest.terms).second && rows.size() > most_streams)
      obstacle = "its loop has too many streams";
    seen_.insert(own.statement);
    uses.push_back({std::move(own), &loop, std::move(obstacle)});
  }
}

void BufferChoice::add_other(const Statement& statement) {
  const auto* define = std::get_if<Define>(&statement.what);
  if (define != nullptr && tree_[define->value].op == Op::load_reserved) {
    const Value& value = tree_[define->value];
    const Reference atomic{&statement, value.args[0],  none, define->value,
                           value.type, Access::direct, true};
    uses.push_back({atomic, nullptr, "it is atomic"});
  }
  const auto own = Reference::of(tree_, statement);
  if (own && own->access == Access::remote && !seen_.contains(&statement))
    uses.push_back({*own, nullptr, "it is in a while loop or a subroutine"});
}

bool BufferChoice::encloses(const Loop& outer, const Loop& inner) const {
  bool found = false;
  tree_.walk(outer.body, [&](const Statement& statement) {
    found |= tree_.children(statement)[0] == inner.body;
  });
  return found;
}

void BufferChoice::keep_together(const Use& store) {
  const Space space = store.space();
  const auto clash = [&](const Use& a, const Use& b) {
    if (a.loop == b.loop)
      return (a.reference.is_store || b.reference.is_store) &&
             a.reference.distance_from(b.reference) != 0;
    return encloses(*a.loop, *b.loop);
  };
  std::vector<Use*> own;
  for (Use& use : uses) {
    if (use.space() == space) own.push_back(&use);
  }
  const bool is_split =
      std::ranges::any_of(own, [](const Use* use) { return !use->obstacle.empty(); }) ||
      std::ranges::any_of(own,
                          [&](const Use* use) { return clash(store, *use) || clash(*use, store); });
  for (Use* use : own) {
    if (is_split && use->obstacle.empty())
      use->obstacle = "the array is written, and reached in another way too";
  }
}

bool BufferChoice::may_be_identical(Space written, Space other) const {
  const auto without_root = [&](const Use& use) {
    LinearSum sum = use.reference.rest;
    std::erase_if(sum.terms, [&](const auto& term) {
      return tree_[term.first].op == Op::parameter &&
             tree_[term.first].number == tree_.space(use.space()).parameter;
    });
    return std::tuple(sum.terms, sum.constant, use.reference.size(), use.loop);
  };
  const Use& first = *std::ranges::find(uses, written, &Use::space);
  bool has_stored = false;
  return std::ranges::all_of(uses, [&](const Use& use) {
    if (use.space() != written && use.space() != other) return true;
    has_stored |= use.reference.is_store;
    return use.obstacle.empty() && without_root(use) == without_root(first) &&
           (use.space() == written || !has_stored);
  });
}

void BufferChoice::explain(Facts& facts) const {
  for (const Use& use : uses) {
    const bool is_cached = tree_.space(use.space()).is_cached;
    if (use.reference.index == none || (!buffered_ && !is_cached)) continue;
    const char* way = use.obstacle.empty() ? "is double-buffered"
                      : is_cached          ? "is cached: "
                                           : "moves alone: ";
    facts.remark(use.reference.statement->where,
                 fmt::format("{} {}{}", use.reference.describe(tree_), way, use.obstacle));
  }
}

void BufferChoice::require_disjoint(object::Signature& signature) const {
  for (const Use& store : uses) {
    if (!store.reference.is_store) continue;
    const int written = tree_.space(store.space()).parameter;
    for (const Use& other : uses) {
      const int parameter = tree_.space(other.space()).parameter;
      const object::Signature::Pair pair = std::minmax(written, parameter);
      if (pair.first >= 0 && written != parameter &&
          std::ranges::count(signature.disjoint, pair) == 0 &&
          !may_be_identical(store.space(), other.space()))
        signature.disjoint.push_back(pair);
    }
  }
}

}  // namespace synth::transform

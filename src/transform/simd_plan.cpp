#include "transform/simd_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/plural.hpp"
#include "transform/carried.hpp"

namespace synth::transform {
namespace {

class Planner {
 public:
  Planner(const Tree& tree, const Loop& loop, SimdPlan& plan)
      : tree_(tree), loop_(loop), plan_(plan) {}

  void run() {
    if (loop_.active != none || !loop_.streams.empty()) throw Obstacle("it is not over scalars");
    if (loop_.step != 1) throw Obstacle("its step is not 1");
    tree_.walk(loop_.body, [&](const Statement& statement) { note(statement); });
    find_references();
    plan_.reductions =
        carried_.reductions(loop_.reorders_floats ? nullptr : "allow that with reorder=True");
    for (std::size_t store = 0; store < plan_.references.size(); ++store) {
      for (std::size_t other = 0;
           plan_.references[store].is_store && other < plan_.references.size(); ++other) {
        if (other < store || !plan_.references[other].is_store) relate(store, other);
      }
    }
  }

 private:
  void note_value(ValueId id, int line) {
    const Value& value = tree_[id];
    if (value.type.is_vector() || has_effect(value.op) || value.op == Op::load ||
        value.op == Op::frame || value.op > Op::view)
      throw Obstacle(fmt::format("line {} has an operation that no vector has", line));
  }

  void note(const Statement& statement) {
    const int line = statement.where.line;
    carried_.note(statement);
    const Affine affine(tree_, loop_, {});
    std::visit(
        Overloaded{[&](const Define& s) { note_value(s.value, line); },
                   [&](const Assign& s) {
                     if (tree_[s.value].type.is_vector() ||
                         tree_.variables[s.variable].pinned != none)
                       throw Obstacle(fmt::format("line {} assigns a vector or a register", line));
                   },
                   [&](const Check& s) {
                     if (affine.contains(s)) return plan_.checks.push_back(s);
                     throw Obstacle(fmt::format("a subscript in line {} depends on data", line));
                   },
                   [](const StoreElement& /*s*/) {}, [](const If& /*s*/) {},
                   [&](const auto& /*s*/) {
                     throw Obstacle(fmt::format(
                         "line {} has a loop, a jump, a call or a raw instruction", line));
                   }},
        statement.what);
  }

  void find_references() {
    plan_.references = transform::find_references(tree_, loop_);
    for (std::size_t i = 0; i < plan_.references.size(); ++i) {
      const Reference& own = plan_.references[i];
      if (own.slope == 0 && !own.is_store && !own.type.is_vector()) continue;
      if (!own.is_contiguous() || own.access == Access::remote) {
        throw Obstacle(
            fmt::format("{} in line {} {}", own.describe(tree_), own.statement->where.line,
                        own.is_contiguous() ? "is not buffered" : "does not move by one element"));
      }
      plan_.lanes = std::max(plan_.lanes, 16 / own.size());
      if (!plan_.anchor || (own.is_store && !plan_.references[*plan_.anchor].is_store))
        plan_.anchor = i;
    }
    if (!plan_.anchor) plan_.lanes = 4;
    constexpr std::size_t short_body = 60;
    if (tree_.isa == Isa::ppc && tree_.blocks[loop_.body].size() <= short_body) plan_.strands = 4;
  }

  /// A vector load that precedes a store sees what the scalar ones would, if it is not behind.
  void relate(std::size_t store, std::size_t other) {
    const Reference& a = plan_.references[store];
    const Reference& b = plan_.references[other];
    const Space first = a.statement->space;
    const Space second = b.statement->space;
    const bool are_arguments =
        tree_.space(first).parameter != none && tree_.space(second).parameter != none;
    if (b.access == Access::remote ||
        (first != 0 && second != 0 && first != second && !are_arguments))
      return;
    const bool may_lead = !b.is_store && other < store;
    const auto anchor = plan_.references[plan_.anchor.value()].distance_from(a);
    // A realigned load keeps a quadword from the step before, which would miss a store.
    const bool may_coincide = may_lead || b.is_store || (anchor && *anchor % 16 == 0);
    const auto distance = b.slope == a.slope ? b.distance_from(a) : std::nullopt;
    if (!distance) return plan_.pairs.push_back({store, other, may_coincide, may_lead});
    if (std::abs(*distance) >= plan_.window(a) || (*distance > 0 && may_lead) ||
        (*distance == 0 && may_coincide))
      return;
    const std::int64_t trips = std::abs(*distance) / a.size();
    throw Obstacle(fmt::format("{} in line {} meets {} in line {}, {} apart", b.describe(tree_),
                               b.statement->where.line, a.describe(tree_), a.statement->where.line,
                               plural(trips, "trip")));
  }

  const Tree& tree_;
  const Loop& loop_;
  SimdPlan& plan_;
  Carried carried_{tree_, [this](VariableId id) { return tree_.variables[id].block < loop_.body; }};
};

}  // namespace

SimdPlan::SimdPlan(const Tree& tree, const Loop& loop) {
  constexpr std::size_t most_pairs = 64;
  try {
    Planner(tree, loop, *this).run();
    if (pairs.size() > most_pairs) obstacle = "too many of its subscripts may meet";
  } catch (const Obstacle& found) {
    obstacle = found.what();
  }
}

}  // namespace synth::transform

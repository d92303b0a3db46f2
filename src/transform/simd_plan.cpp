#include "transform/simd_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace synth::transform {
namespace {

struct Obstacle : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Planner {
 public:
  Planner(const Tree& tree, const Loop& loop, SimdPlan& plan)
      : tree_(tree), loop_(loop), plan_(plan) {}

  void run() {
    if (loop_.active != none || !loop_.streams.empty()) throw Obstacle("it is not over scalars");
    if (loop_.step != 1) throw Obstacle("its step is not 1");
    tree_.walk(loop_.body, [&](const Statement& statement) { note(statement); });
    find_references();
    find_reductions();
    for (std::size_t store = 0; store < plan_.references.size(); ++store) {
      for (std::size_t other = 0;
           plan_.references[store].is_store && other < plan_.references.size(); ++other) {
        if (other < store || !plan_.references[other].is_store) relate(store, other);
      }
    }
  }

 private:
  [[nodiscard]] bool is_outer(VariableId id) const {
    return tree_.variables[id].block < loop_.body;
  }

  void note_value(ValueId id, int line) {
    const Value& value = tree_[id];
    if (value.type.is_vector() || has_effect(value.op) || value.op == Op::load ||
        value.op == Op::frame || value.op > Op::view)
      throw Obstacle(fmt::format("line {} has an operation that no vector has", line));
    if (value.op == Op::read && is_outer(static_cast<VariableId>(value.number))) reads_[id] = line;
  }

  void note(const Statement& statement) {
    const int line = statement.where.line;
    for (const ValueId id : tree_.operands(statement)) ++uses_[id];
    const Affine affine(tree_, loop_, {});
    std::visit(
        Overloaded{[&](const Define& s) { note_value(s.value, line); },
                   [&](const Assign& s) {
                     if (tree_[s.value].type.is_vector() ||
                         tree_.variables[s.variable].pinned != none)
                       throw Obstacle(fmt::format("line {} assigns a vector or a register", line));
                     if (is_outer(s.variable)) updates_.emplace_back(s, line);
                   },
                   [&](const Check& s) {
                     if (affine.contains(s.index) && affine.is_invariant(s.extent))
                       return plan_.checks.push_back(s);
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

  /// Whether the value is the variable combined with others by `op` alone, and used only once.
  bool accumulates(ValueId id, VariableId variable, std::optional<Op>& op) {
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

  void find_reductions() {
    for (const auto& [update, line] : updates_) {
      const auto known = plan_.reductions.find(update.variable);
      std::optional<Op> op =
          known != plan_.reductions.end() ? std::optional(known->second) : std::nullopt;
      if (!accumulates(update.value, update.variable, op) || !op)
        throw Obstacle(
            fmt::format("the variable assigned in line {} is carried from trip to trip", line));
      if (is_float(tree_[update.value].type.dtype) && !loop_.reorders_floats)
        throw Obstacle(fmt::format(
            "the float reduction in line {} would be reordered; allow that with reorder=True",
            line));
      plan_.reductions[update.variable] = *op;
    }
    for (const auto& [read, line] : reads_) {
      if (uses_[read] > 0)
        throw Obstacle(fmt::format("line {} reads a variable that the loop changes", line));
    }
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
    throw Obstacle(fmt::format("{} in line {} meets {} in line {}, {} trip{} apart",
                               b.describe(tree_), b.statement->where.line, a.describe(tree_),
                               a.statement->where.line, trips, trips == 1 ? "" : "s"));
  }

  const Tree& tree_;
  const Loop& loop_;
  SimdPlan& plan_;
  std::map<ValueId, int> uses_;
  // Of outer variables, with their lines
  std::map<ValueId, int> reads_;
  std::vector<std::pair<Assign, int>> updates_;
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

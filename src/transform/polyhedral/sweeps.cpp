// The order of the points in a tile: each statement in loops of its own where that is legal, with
// the loop that suits vectors innermost, and totals in registers.
#include <algorithm>
#include <bit>

#include "transform/polyhedral/plan.hpp"

namespace synth::transform::polyhedral {
namespace {

/// How a use moves as the indices change by `step`.
enum class Motion : std::uint8_t { none, next_element, other };

Motion motion_of(const Action& action, const Use& use, const std::vector<std::int64_t>& step) {
  Motion motion = Motion::none;
  for (const LinearSum& sum : use.subscripts) {
    std::int64_t change = 0;
    for (std::size_t i = 0; i < step.size(); ++i)
      change += step[i] * sum.factor_of(action.indices[i]);
    if (change == 0) continue;
    if (change != 1 || &sum != &use.subscripts.back()) return Motion::other;
    motion = Motion::next_element;
  }
  return motion;
}

std::vector<std::int64_t> unit_step(const Action& action, int index) {
  std::vector<std::int64_t> step(action.indices.size());
  step[index] = 1;
  return step;
}

isl::union_map inside_tiles(const Plan& plan, const Task& task, const std::vector<int>& pieces) {
  return plan.within(plan.model->among(plan.model->dependences, pieces), task.path);
}

class TilePlanner {
 public:
  TilePlanner(const Plan& plan, Task& task, int piece)
      : plan_(plan),
        task_(task),
        piece_(piece),
        action_(plan.action_of(piece)),
        points_(plan.points(piece, task.path).coalesce()) {}

  std::optional<RegisterTile> run() {
    if (!is_one_update() || !find_roles() || !passes_only_totals()) return std::nullopt;
    choose_shape();
    if (!widen_margins()) return std::nullopt;
    isl::set box = points_.space().universe_set();
    const int count = static_cast<int>(action_.indices.size());
    for (int i = 0; i < count; ++i) {
      isl_set* others_free = isl_set_eliminate(points_.copy(), isl_dim_set, 0, i);
      box = box.intersect(
          isl::manage(isl_set_eliminate(others_free, isl_dim_set, i + 1, count - i - 1)));
    }
    const isl::set uneven = box.subtract(points_).params();
    const isl::set filled = points_.params().subtract(uneven).coalesce();
    if (filled.is_empty()) return std::nullopt;
    tile_.always_applies = uneven.is_empty();
    tile_.applies = builder_for(filled.space()).expr_from(filled);
    const isl::ast_build build = isl::ast_build::from_context(filled);
    for (const auto& [low, high] : bounds_)
      tile_.bounds.push_back(
          {build.expr_from(low.gist_params(filled)), build.expr_from(high.gist_params(filled))});
    return tile_;
  }

 private:
  [[nodiscard]] const Use& store() const { return action_.uses[tile_.use]; }
  [[nodiscard]] const Array& array_of(const Use& use) const {
    return plan_.model->nest.arrays[use.array];
  }

  bool is_one_update() {
    if (action_.stores.size() != 1 || !action_.saves.empty() ||
        isl_set_n_basic_set(points_.get()) != 1 ||
        std::ranges::any_of(action_.steps, [](std::int64_t step) { return step != 1; }))
      return false;
    tile_.use = action_.stores.begin()->second;
    const auto is_plain = [&](const Statement* statement) {
      return std::holds_alternative<Define>(statement->what) ||
             std::holds_alternative<Check>(statement->what) || action_.stores.contains(statement);
    };
    return std::ranges::all_of(action_.body, is_plain);
  }

  bool find_roles() {
    for (int i = 0; i < std::ssize(action_.indices); ++i) {
      const auto& [low, high] =
          bounds_.emplace_back(isl::manage(isl_set_dim_min(points_.copy(), i)),
                               isl::manage(isl_set_dim_max(points_.copy(), i)));
      if (high.gt_set(low).is_empty()) continue;
      const Motion motion = motion_of(action_, store(), unit_step(action_, i));
      (motion == Motion::none           ? tile_.along
       : motion == Motion::next_element ? tile_.across
                                        : tile_.down) = i;
    }
    return tile_.along != none && (tile_.across != none || tile_.down != none);
  }

  [[nodiscard]] bool passes_only_totals() const {
    const int own = task_.buffer_of(piece_, tile_.use);
    for (int use = 0; use < std::ssize(action_.uses); ++use) {
      if (task_.buffer_of(piece_, use) == own && !is_same_element(action_.uses[use], store()))
        return false;
    }
    // The other buffers keep their old values, so only what follows a write must wait.
    const isl::union_map passed =
        plan_.within(plan_.model->among(plan_.model->after_writes, {piece_}), task_.path);
    if (passed.is_empty()) return true;
    const isl::set gaps = passed.as_map().deltas();
    isl_set* allowed = gaps.copy();
    for (int i = 0; i < std::ssize(action_.indices); ++i) {
      if (i != tile_.along) allowed = isl_set_fix_si(allowed, isl_dim_set, i, 0);
    }
    return gaps.is_subset(isl::manage(allowed));
  }

  /// Buffers begin at whole quadwords of their rows, so the subscripts tell the alignment.
  [[nodiscard]] bool suits_vectors(const Use& use) const {
    const Motion motion = motion_of(action_, use, unit_step(action_, tile_.across));
    const LinearSum gap = combined(use.subscripts.back(), -1, store().subscripts.back());
    const int lanes = array_of(store()).lanes();
    return motion == Motion::none ||
           (motion == Motion::next_element && array_of(use).lanes() == lanes && gap.terms.empty() &&
            gap.constant % lanes == 0);
  }

  void choose_shape() {
    constexpr int most_operations = 320;
    const int each = std::max<int>(1, std::ssize(action_.needed));
    const bool is_wide =
        tile_.across != none &&
        (tile_.down == none ||
         store().subscripts.back().factor_of(action_.indices[tile_.down]) == 0) &&
        std::ranges::all_of(action_.uses, [&](const Use& use) { return suits_vectors(use); });
    tile_.lanes = is_wide ? array_of(store()).lanes() : 1;
    tile_.rows = tile_.down == none ? 1 : tile_.across == none ? 8 : 4;
    const int width = task_.buffers[task_.buffer_of(piece_, tile_.use)].sizes.back() / tile_.lanes;
    const int most = tile_.across == none ? 1 : is_wide ? 16 : tile_.down == none ? 8 : 4;
    tile_.columns = static_cast<int>(std::bit_floor(static_cast<unsigned>(
        std::clamp(most_operations / each / tile_.rows, 1, std::min(most, width)))));
  }

  /// A block at the edge of a tile is computed whole.
  bool widen_margins() {
    constexpr std::int64_t widest = 4096;
    for (int use = 0; use < std::ssize(action_.uses); ++use) {
      Buffer& buffer = task_.buffers[task_.buffer_of(piece_, use)];
      const LinearSum offset = buffer.offset_of(action_.uses[use]);
      const auto reach = [&](int index, int count) {
        return index == none ? 0 : std::abs(offset.factor_of(action_.indices[index])) * count;
      };
      const std::int64_t margin = 32 + reach(tile_.down, tile_.rows - 1) +
                                  reach(tile_.across, tile_.columns * tile_.lanes - 1);
      if (margin > widest) return false;
      buffer.margin = std::max(buffer.margin, static_cast<int>(margin));
    }
    return true;
  }

  const Plan& plan_;
  Task& task_;
  const int piece_;
  const Action& action_;
  const isl::set points_;
  std::vector<std::pair<isl::pw_aff, isl::pw_aff>> bounds_;
  RegisterTile tile_{};
};

Sweep make_sweep(const Plan& plan, Task& task, const std::vector<int>& pieces) {
  Sweep sweep{pieces};
  if (pieces.size() == 1) sweep.tile = TilePlanner(plan, task, pieces[0]).run();
  if (sweep.tile && sweep.tile->always_applies) return sweep;
  const int vector = vector_dimension(plan, task, pieces);
  std::vector<int> outer = plan.tiled(task);
  std::erase(outer, vector);
  isl::union_map order = isl::union_map::empty(plan.model->ctx);
  for (int turn = 0; turn < std::ssize(pieces); ++turn) {
    const isl::set points = plan.points(pieces[turn], task.path);
    isl::map own = isl::manage(isl_map_from_domain(points.copy()));
    const auto append = [&](const isl::pw_aff& value) {
      own = isl::manage(isl_map_flat_range_product(own.release(), value.as_map().release()));
    };
    for (const int dimension : outer) append(plan.value_on(pieces[turn], dimension));
    append(points.space().zero_aff_on_domain().add_constant(turn));
    if (vector != none) append(plan.value_on(pieces[turn], vector));
    order = order.unite(own);
  }
  sweep.code = builder_for(order.space()).node_from_schedule_map(order);
  sweep.vector_depth = vector != none ? static_cast<int>(outer.size()) + 1 : none;
  return sweep;
}

}  // namespace

int vector_dimension(const Plan& plan, const Task& task, const std::vector<int>& pieces) {
  const std::vector<int> tiled = plan.tiled(task);
  for (auto candidate = tiled.rbegin(); candidate != tiled.rend(); ++candidate) {
    bool moves = false;
    const auto suits = [&](int piece) {
      const std::vector<std::int64_t> step = plan.direction(piece, task.path, *candidate);
      const Action& action = plan.action_of(piece);
      moves |= !step.empty();
      return step.empty() || std::ranges::all_of(action.uses, [&](const Use& use) {
               const Motion motion = motion_of(action, use, step);
               return motion == Motion::next_element || (motion == Motion::none && !use.writes);
             });
    };
    if (!std::ranges::all_of(pieces, suits) || !moves) continue;
    isl::union_map open = inside_tiles(plan, task, pieces);
    for (const int other : tiled) {
      if (other != *candidate) open = agreeing(open, plan.dimensions[other].value);
    }
    if (open.is_subset(agreeing(open, plan.dimensions[*candidate].value))) return *candidate;
  }
  return none;
}

void plan_sweeps(const Plan& plan, Task& task) {
  bool goes_back = false;
  const auto turn_of = [&](const isl::map& map, isl_dim_type side) {
    return std::ranges::find(task.pieces, number_in(isl_map_get_tuple_name(map.get(), side)));
  };
  inside_tiles(plan, task, task.pieces).foreach_map([&](const isl::map& map) {
    goes_back |= turn_of(map, isl_dim_in) > turn_of(map, isl_dim_out) && !map.is_empty();
  });
  task.sweeps.clear();
  if (goes_back) return task.sweeps.push_back(make_sweep(plan, task, task.pieces));
  for (const int piece : task.pieces) task.sweeps.push_back(make_sweep(plan, task, {piece}));
}

}  // namespace synth::transform::polyhedral

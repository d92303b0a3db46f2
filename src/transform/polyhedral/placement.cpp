// Reads a schedule from the outside in. The first loops that are parallel, or that can form a
// wavefront, begin a phase; the innermost loops that can be interchanged make a task.
#include <algorithm>
#include <utility>

#include "transform/polyhedral/plan.hpp"

namespace synth::transform::polyhedral {
namespace {

class Placer {
 public:
  Placer(const Model& model, bool may_skew) : model_(model), may_skew_(may_skew), plan_{&model} {}

  Plan run(const Band& schedule) {
    plan_.root = outside_phases(schedule, {model_.dependences});
    std::size_t depth = 0;
    for (const Piece& piece : model_.pieces) depth = std::max(depth, piece.action->indices.size());
    for (const Piece& piece : model_.pieces) {
      if (piece.action->indices.size() == depth && !shared_.contains(piece.action))
        throw Obstacle("dependences keep every loop around line " +
                       std::to_string(piece.action->where().line) + " in order");
    }
    return std::move(plan_);
  }

 private:
  /// Where a band stands.
  struct Place {
    isl::union_map dependences;  // that the loops around have left open
    Path path{};
    std::size_t shared = 0;
  };

  /// Leaves out the dimensions that follow from earlier ones.
  void enter(Band& band, Place& place) const {
    place.dependences = model_.among(place.dependences, band.pieces);
    const isl::union_set domain = model_.domain_of(band.pieces);
    isl::union_map pairs = isl::union_map::from_domain_and_range(domain, domain);
    for (const Coordinate& coordinate : place.path)
      pairs = agreeing(pairs, plan_.dimensions[coordinate[0]].value);
    std::erase_if(band.dimensions, [&](const isl::union_pw_aff& value) {
      const isl::union_map before = std::exchange(pairs, agreeing(pairs, value));
      return before.is_subset(pairs);
    });
  }

  static bool is_parallel(const Place& place, const isl::union_pw_aff& value) {
    return place.dependences.is_subset(agreeing(place.dependences, value));
  }

  static bool can_be_tiled(const Band& band, const Place& place) {
    return !band.has_inner_loops() &&
           std::ranges::all_of(band.dimensions, [&](const isl::union_pw_aff& value) {
             return place.dependences.is_subset(
                 isl::manage(isl_union_map_lex_le_at_multi_union_pw_aff(
                     place.dependences.copy(), isl::multi_union_pw_aff(value).release())));
           });
  }

  static bool is_skewed(const isl::union_pw_aff& value) {
    bool found = false;
    isl::union_pw_multi_aff(value).pw_multi_aff_list().foreach ([&](const isl::pw_multi_aff& own) {
      int used = 0;
      for (int i = 0; i < isl_pw_multi_aff_dim(own.get(), isl_dim_in); ++i)
        used += isl_pw_multi_aff_involves_dims(own.get(), isl_dim_in, i, 1);
      found |= used > 1;
    });
    return found;
  }

  /// Moves a dimension from the band to the path.
  int take(Band& band, std::size_t at, Place& place, Dimension made) {
    made.value = band.dimensions[at];
    band.dimensions.erase(band.dimensions.begin() + static_cast<std::ptrdiff_t>(at));
    if (!made.is_tiled) place.dependences = agreeing(place.dependences, made.value);
    plan_.dimensions.push_back(made);
    return place.path.emplace_back(1, static_cast<int>(plan_.dimensions.size()) - 1)[0];
  }

  void take_parallel(Band& band, Place& place, bool is_shared) {
    for (std::size_t at = 0; at < band.dimensions.size();) {
      if (is_parallel(place, band.dimensions[at])) {
        take(band, at, place, {{}, true, is_shared});
      } else {
        ++at;
      }
    }
  }

  [[nodiscard]] bool has_parallel_loop(Band band, Place place) const {
    place.dependences = model_.among(place.dependences, band.pieces);
    for (const isl::union_pw_aff& value : band.dimensions) {
      if (is_parallel(place, value)) return true;
      place.dependences = agreeing(place.dependences, value);
    }
    return std::ranges::any_of(band.children,
                               [&](const Band& child) { return has_parallel_loop(child, place); });
  }

  Part phase(const Band& band, Place place, std::size_t outer) {
    ++phases_;
    place.shared = place.path.size();
    for (const int piece : band.pieces) {
      if (place.path.size() > outer) shared_.insert(model_.pieces[piece].action);
    }
    return {band.pieces, place.path, outer, true, {in_phase(band, place)}};
  }

  /// Tiles with the same sum of coordinates are independent.
  Part wavefront(Band band, Place place) {
    const std::size_t outer = place.path.size();
    place.path.emplace_back();
    Coordinate sum;
    while (!band.dimensions.empty()) sum.push_back(take(band, 0, place, {{}, true, true, true}));
    place.path[outer] = sum;
    return {band.pieces,
            {place.path.begin(), place.path.begin() + static_cast<std::ptrdiff_t>(outer) + 1},
            outer,
            false,
            {phase(band, place, outer + 1)}};
  }

  Part outside_phases(Band band, Place place) {
    enter(band, place);
    const std::size_t outer = place.path.size();
    take_parallel(band, place, true);
    if (place.path.size() > outer) return phase(band, place, outer);
    if (band.dimensions.size() <= 1 && !band.has_inner_loops()) return phase(band, place, outer);
    if (can_be_tiled(band, place) && (may_skew_ || !has_parallel_loop(band, place)))
      return wavefront(band, place);
    if (band.dimensions.empty()) {
      Part sequence{band.pieces, place.path, outer};
      for (const Band& child : band.children)
        sequence.children.push_back(outside_phases(child, place));
      return sequence;
    }
    if (!may_skew_ && is_skewed(band.dimensions[0])) throw Obstacle("it needs a wavefront");
    take(band, 0, place, {{}, false});
    return {band.pieces, place.path, outer, false, {outside_phases(band, place)}};
  }

  Part in_phase(Band band, Place place) {
    const std::size_t outer = place.path.size();
    if (!band.dimensions.empty()) enter(band, place);
    place.dependences = model_.among(place.dependences, band.pieces);
    if (can_be_tiled(band, place)) {
      while (!band.dimensions.empty()) take(band, 0, place, {{}, true});
      plan_.tasks.push_back({band.pieces, place.path, place.shared, outer, phases_});
      return {band.pieces, place.path, outer, false, {}, static_cast<int>(plan_.tasks.size()) - 1};
    }
    take_parallel(band, place, false);
    if (!band.dimensions.empty()) {
      if (place.path.size() == outer) take(band, 0, place, {{}, false});
      return {band.pieces, place.path, outer, false, {in_phase(band, place)}};
    }
    Part sequence{band.pieces, place.path, outer};
    for (const Band& child : band.children) sequence.children.push_back(in_phase(child, place));
    return sequence;
  }

  const Model& model_;
  const bool may_skew_;
  Plan plan_;
  int phases_ = 0;
  std::set<const Action*> shared_;
};

}  // namespace

Plan place(const Model& model, const Band& schedule, bool may_skew) {
  return Placer(model, may_skew).run(schedule);
}

}  // namespace synth::transform::polyhedral

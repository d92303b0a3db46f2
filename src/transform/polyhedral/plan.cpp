#include "transform/polyhedral/plan.hpp"

#include <algorithm>

namespace synth::transform::polyhedral {
namespace {

isl::pw_aff on_piece(const isl::union_pw_aff& value, const Piece& piece) {
  const isl::space space = piece.domain.space().add_unnamed_tuple(1);
  return isl::manage(isl_union_pw_aff_extract_pw_aff(value.get(), space.copy()));
}

}  // namespace

std::string coordinate_name(std::size_t depth) { return "t" + std::to_string(depth); }

LinearSum Buffer::offset_of(const Use& use) const {
  LinearSum offset;
  for (std::size_t axis = 0; axis < strides.size(); ++axis)
    offset = combined(offset, strides[axis], use.subscripts[axis]);
  return offset;
}

int Task::buffer_of(int piece, int use) const {
  const auto found = std::ranges::find_if(buffers, [&](const Buffer& buffer) {
    return std::ranges::count(buffer.members, Member{piece, use}) != 0;
  });
  return static_cast<int>(found - buffers.begin());
}

void Plan::reset_sizes() {
  for (Dimension& dimension : dimensions) dimension.size = dimension.is_tiled ? trial_size : 1;
}

std::vector<int> Plan::tiled(const Task& task) const {
  std::vector<int> found;
  for (const Coordinate& coordinate : task.path) {
    if (coordinate.size() == 1 && dimensions[coordinate[0]].is_tiled)
      found.push_back(coordinate[0]);
  }
  return found;
}

isl::union_pw_aff Plan::value_of(const Coordinate& coordinate) const {
  std::optional<isl::union_pw_aff> sum;
  for (const int number : coordinate) {
    const Dimension& own = dimensions[number];
    const isl::union_pw_aff tile =
        isl::manage(isl_union_pw_aff_floor(isl_union_pw_aff_scale_down_val(
            own.value.copy(), isl::val(model->ctx, own.size).release())));
    sum = sum ? sum->add(tile) : tile;
  }
  return sum.value();
}

isl::pw_aff Plan::value_on(int piece, int dimension) const {
  return on_piece(dimensions[dimension].value, model->pieces[piece]);
}

isl::union_map Plan::within(isl::union_map relation, std::span<const Coordinate> path) const {
  for (const Coordinate& coordinate : path) relation = agreeing(relation, value_of(coordinate));
  return relation;
}

isl::set Plan::points(int piece, std::span<const Coordinate> path) const {
  const Piece& own = model->pieces[piece];
  isl::set set = own.domain;
  for (std::size_t depth = 0; depth < path.size(); ++depth)
    set = set.intersect(on_piece(value_of(path[depth]), own).bind(coordinate_name(depth)));
  return set;
}

isl::set Plan::tiles(int piece, std::span<const Coordinate> path, std::size_t outer) const {
  isl_map* own = isl_map_from_domain(points(piece, path.first(outer)).release());
  for (const Coordinate& coordinate : path.subspan(outer)) {
    own = isl_map_flat_range_product(
        own, on_piece(value_of(coordinate), model->pieces[piece]).as_map().release());
  }
  return isl::manage(isl_set_remove_divs(isl_map_range(own)));
}

std::vector<std::int64_t> Plan::direction(int piece, const Path& path, int dimension) const {
  const Piece& own = model->pieces[piece];
  isl::map next = isl::manage(isl_map_from_domain_and_range(own.domain.copy(), own.domain.copy()));
  for (const Coordinate& coordinate : path) {
    if (coordinate.size() > 1) continue;
    const isl::pw_aff value = value_on(piece, coordinate[0]);
    const isl::pw_aff moved = value.add_constant(coordinate[0] == dimension ? 1 : 0);
    next = next.intersect(isl::manage(isl_pw_aff_eq_map(moved.copy(), value.copy())));
  }
  const isl::set steps = next.deltas().project_out_all_params();
  std::vector<std::int64_t> found;
  if (steps.is_empty() || !steps.is_singleton()) return found;
  const isl::multi_val step = steps.sample_point().multi_val();
  for (int i = 0; i < static_cast<int>(step.size()); ++i) found.push_back(step.at(i).num_si());
  return found;
}

isl::ast_build builder_for(const isl::space& space) {
  return isl::ast_build::from_context(space.params().universe_set());
}

isl::ast_node scan(const isl::set& set) {
  const isl::set named = isl::manage(isl_set_set_tuple_name(set.coalesce().release(), "S0"));
  const isl::map order =
      isl::manage(isl_map_reset_tuple_id(named.identity().release(), isl_dim_out));
  return builder_for(set.space()).node_from_schedule_map(order);
}

}  // namespace synth::transform::polyhedral

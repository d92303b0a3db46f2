#include "transform/polyhedral/model.hpp"

#include <fmt/core.h>
#include <isl/schedule.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace synth::transform::polyhedral {
namespace {

Band to_band(const isl::schedule_node& node) {
  if (node.isa<isl::schedule_node_domain>() || node.isa<isl::schedule_node_filter>())
    return to_band(node.child(0));
  if (node.isa<isl::schedule_node_band>()) {
    Band band = to_band(node.child(0));
    const isl::multi_union_pw_aff own = node.as<isl::schedule_node_band>().partial_schedule();
    for (int i = 0; i < static_cast<int>(own.size()); ++i)
      band.dimensions.insert(band.dimensions.begin() + i, own.at(i));
    return band;
  }
  Band band;
  for (int i = 0; i < static_cast<int>(node.n_children()); ++i) {
    const Band& child = band.children.emplace_back(to_band(node.child(i)));
    band.pieces.insert(band.pieces.end(), child.pieces.begin(), child.pieces.end());
  }
  if (band.children.size() == 1) return std::move(band.children[0]);
  if (!band.children.empty()) return band;
  isl::manage(isl_schedule_node_get_domain(node.get())).foreach_set([&](const isl::set& set) {
    band.pieces.push_back(number_in(isl_set_get_tuple_name(set.get())));
  });
  std::ranges::sort(band.pieces);
  return band;
}

}  // namespace

bool Band::has_inner_loops() const {
  return std::ranges::any_of(children, [](const Band& child) {
    return !child.dimensions.empty() || child.has_inner_loops();
  });
}

int number_in(const std::string& name) { return std::stoi(name.substr(1)); }

isl::union_map agreeing(const isl::union_map& relation, const isl::union_pw_aff& value) {
  return relation.eq_at(isl::multi_union_pw_aff(value));
}

std::string Model::text(const std::string& name, const std::vector<ValueId>& indices,
                        const std::string& rest) const {
  std::string list;
  for (const ValueId index : indices) list += (list.empty() ? "" : ", ") + name_of(index);
  return fmt::format("[{}] -> {{ {}[{}] {} }}", parameters_, name, list, rest);
}

/// Where a read of a written array passes the write, dependences change their direction. The two
/// sides, and the points between them, may each be parallel.
std::vector<std::string> Model::split(const Action& action) const {
  constexpr std::size_t most = 9;
  std::vector<std::string> parts{action.domain};
  const auto has_points = [&](const std::string& part) {
    return !isl::set(ctx, text("", action.indices, ": " + part)).is_empty();
  };
  const auto split_at = [&](const LinearSum& gap) {
    if (std::ranges::none_of(action.indices, [&](ValueId id) { return gap.terms.contains(id); }))
      return;
    std::vector<std::string> finer;
    for (const std::string& part : parts) {
      const auto side = [&](char sign) {
        return fmt::format("{} and {} {} 0", part, text_of(gap), sign);
      };
      const bool passes = has_points(side('<')) && has_points(side('>'));
      for (const char sign : {'<', '=', '>'}) {
        if (passes && has_points(side(sign))) finer.push_back(side(sign));
      }
      if (!passes) finer.push_back(part);
    }
    if (finer.size() <= most) parts = std::move(finer);
  };
  const auto write = std::ranges::find(action.uses, true, &Use::writes);
  for (const Use& read : action.uses) {
    if (write == action.uses.end() || read.array != write->array || nest.actions.size() > 2)
      continue;
    for (std::size_t axis = 0; axis < read.subscripts.size(); ++axis)
      split_at(combined(write->subscripts[axis], -1, read.subscripts[axis]));
  }
  return parts;
}

Model::Model(isl::ctx context, const Nest& nest) : ctx(context), nest(nest) {
  for (const ValueId id : nest.parameters)
    parameters_ += (parameters_.empty() ? "" : ", ") + name_of(id);
  // Dependences cost far less to find before the domains are split.
  for (const Action& action : nest.actions) add_piece(action, action.domain);
  if (pieces.empty()) throw Obstacle("it never runs");
  find_dependences();
  isl::union_map parts = isl::union_map::empty(ctx);
  for (const Piece& whole : std::exchange(pieces, {})) {
    for (const std::string& part : split(*whole.action)) {
      add_piece(*whole.action, part);
      const isl::map same = pieces.back().domain.identity();
      parts = parts.unite(isl::manage(isl_map_set_tuple_name(
          same.copy(), isl_dim_in, isl_set_get_tuple_name(whole.domain.get()))));
    }
  }
  for (isl::union_map* each : {&dependences, &after_writes})
    *each = each->apply_domain(parts).apply_range(parts).coalesce();
}

void Model::add_piece(const Action& action, const std::string& domain) {
  const std::string name = fmt::format("S{}", pieces.size());
  Piece piece{&action, isl::set(ctx, text(name, action.indices, ": " + domain)).coalesce()};
  if (piece.domain.is_empty()) return;
  for (const Use& use : action.uses) {
    std::string list;
    for (const LinearSum& sum : use.subscripts) list += (list.empty() ? "" : ", ") + text_of(sum);
    piece.uses.emplace_back(ctx,
                            text(name, action.indices, fmt::format("-> A{}[{}]", use.array, list)));
  }
  pieces.push_back(std::move(piece));
}

isl::schedule Model::as_written() const {
  std::vector<int> all(pieces.size());
  std::iota(all.begin(), all.end(), 0);
  return as_written(all, 0);
}

isl::schedule Model::as_written(std::span<const int> numbers, std::size_t depth) const {
  const Action& first = *pieces[numbers[0]].action;
  const bool is_loop = first.indices.size() > depth;
  const auto others = std::ranges::find_if(numbers, [&](int number) {
    return pieces[number].action->position[depth] != first.position[depth];
  });
  const std::span<const int> own(numbers.begin(), others);
  isl::schedule result = is_loop ? as_written(own, depth + 1)
                                 : isl::schedule::from_domain(domain_of({own.begin(), own.end()}));
  if (is_loop) {
    std::optional<isl::union_pw_aff> time;
    for (const int number : own) {
      const isl::aff index(ctx, text(fmt::format("S{}", number), pieces[number].action->indices,
                                     fmt::format("-> [({}{})]", first.steps[depth] < 0 ? "-" : "",
                                                 name_of(first.indices[depth]))));
      time = time ? time->union_add(index) : isl::union_pw_aff(index);
    }
    result = isl::manage(isl_schedule_insert_partial_schedule(
        result.release(), isl::multi_union_pw_aff(time.value()).release()));
  }
  if (others == numbers.end()) return result;
  return isl::manage(isl_schedule_sequence(result.release(),
                                           as_written({others, numbers.end()}, depth).release()));
}

void Model::find_dependences() {
  isl::union_map reads = isl::union_map::empty(ctx);
  isl::union_map writes = reads;
  for (const Piece& piece : pieces) {
    for (std::size_t i = 0; i < piece.uses.size(); ++i) {
      const Use& use = piece.action->uses[i];
      if (!nest.arrays[use.array].is_written) continue;
      const isl::map elements = piece.uses[i].intersect_domain(piece.domain);
      if (use.reads) reads = reads.unite(elements);
      if (use.writes) writes = writes.unite(elements);
    }
  }
  const auto solve = [&](const isl::union_access_info& problem) {
    return problem.set_schedule(as_written()).compute_flow().may_dependence().coalesce();
  };
  after_writes = solve(isl::union_access_info(reads.unite(writes)).set_must_source(writes));
  dependences = after_writes.unite(
      solve(isl::union_access_info(writes).set_may_source(reads).set_kill(writes)));
}

Band Model::schedule(Order order) const {
  if (order == Order::as_written) return to_band(as_written().root());
  isl_ctx* options = isl::ctx(ctx).get();
  isl_options_set_schedule_outer_coincidence(options, order == Order::outer_parallel ? 1 : 0);
  isl_options_set_schedule_maximize_band_depth(options, 1);
  isl_options_set_schedule_maximize_coincidence(options, 1);
  isl_options_set_schedule_whole_component(options, 0);
  isl_options_set_schedule_max_coefficient(options, 4);
  return to_band(isl::schedule_constraints::on_domain(as_written().domain())
                     .set_validity(dependences)
                     .set_coincidence(dependences)
                     .set_proximity(dependences)
                     .compute_schedule()
                     .root());
}

isl::set Model::hazard(const Hazard& hazard) const {
  return isl::set(ctx, text("", hazard.indices, ": " + hazard.condition)).params().coalesce();
}

isl::union_set Model::domain_of(const std::vector<int>& numbers) const {
  isl::union_set all = isl::union_set::empty(ctx);
  for (const int number : numbers) all = all.unite(pieces[number].domain);
  return all;
}

isl::union_map Model::among(const isl::union_map& all, const std::vector<int>& numbers) const {
  const isl::union_set own = domain_of(numbers).universe();
  return all.intersect_domain(own).intersect_range(own);
}

}  // namespace synth::transform::polyhedral

// The report's lines about a mapped nest.
#include <fmt/format.h>

#include "transform/polyhedral/plan.hpp"

namespace synth::transform::polyhedral {
namespace {

/// The loops are i0, i1 and so on, from the outside in. Shifts are left out.
std::string in_indices(const isl::pw_aff& value) {
  std::string text;
  value.foreach_piece([&](const isl::set& /*where*/, const isl::multi_aff& all) {
    const isl::aff own = all.at(0);
    text.clear();
    for (int i = 0; i < isl_aff_dim(own.get(), isl_dim_in); ++i) {
      const long factor =
          isl::manage(isl_aff_get_coefficient_val(own.get(), isl_dim_in, i)).num_si();
      if (factor == 0) continue;
      text += factor < 0 ? "-" : text.empty() ? "" : "+";
      text +=
          fmt::format("{}i{}", std::abs(factor) > 1 ? fmt::format("{}*", std::abs(factor)) : "", i);
    }
  });
  return text;
}

std::string schedule_of(const Plan& plan, const Task& task, int piece) {
  std::vector<std::string> parts;
  for (std::size_t depth = 0; depth < task.path.size(); ++depth) {
    if (task.path[depth].size() > 1) continue;
    const Dimension& own = plan.dimensions[task.path[depth][0]];
    const std::string value = in_indices(plan.value_on(piece, task.path[depth][0]));
    if (value.empty()) continue;
    parts.push_back(fmt::format("{}{} {}", value,
                                own.size > 1 ? fmt::format(" in tiles of {}", own.size) : "",
                                own.is_in_wave  ? "(wavefront)"
                                : own.is_shared ? "(parallel)"
                                                : "(in order)"));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

void describe_buffers(const Plan& plan, const Task& task, Where where, Facts& facts) {
  int moved = 0;
  for (const Buffer& buffer : task.buffers) {
    const Array& array = plan.array_of(buffer);
    const int bytes = buffer.rows() * buffer.sizes.back() * size_of(array.dtype);
    const bool stays = buffer.key < task.path.size();
    if (!array.is_scalar() && !stays) moved += bytes * (int{buffer.reads} + int{buffer.writes});
    const char* way = array.is_scalar() ? "never moved"
                      : !buffer.writes  ? "fetched"
                      : buffer.reads    ? "fetched and put back"
                                        : "put back";
    facts.remark(where, fmt::format("{} has a buffer of {} ({} bytes), {}{}", array.describe(),
                                    fmt::join(buffer.sizes, "x"), bytes, way,
                                    stays && !array.is_scalar() ? ", and kept across tiles" : ""));
  }
  facts.remark(where,
               fmt::format("up to {} bytes are moved for each tile{}", moved,
                           task.is_pipelined ? ", double-buffered" : ", which waits for the last"));
}

}  // namespace

void describe(const Plan& plan, Facts& facts) {
  facts.remark(
      plan.model->nest.where,
      fmt::format("the nest is affine, and runs on the SPUs with {} bytes of buffers", plan.bytes));
  for (const Task& task : plan.tasks) {
    for (const int piece : task.pieces)
      facts.remark(plan.action_of(piece).where(),
                   "the schedule is " + schedule_of(plan, task, piece));
    describe_buffers(plan, task, plan.action_of(task.pieces.back()).where(), facts);
    for (const Sweep& sweep : task.sweeps) {
      if (!sweep.tile) continue;
      facts.remark(plan.action_of(sweep.pieces[0]).where(),
                   fmt::format("{}x{} totals stay in registers", sweep.tile->rows,
                               sweep.tile->columns * sweep.tile->lanes));
    }
  }
}

}  // namespace synth::transform::polyhedral

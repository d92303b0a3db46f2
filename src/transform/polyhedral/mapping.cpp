#include "transform/polyhedral/mapping.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "transform/polyhedral/argument.hpp"
#include "transform/polyhedral/driver.hpp"
#include "transform/polyhedral/loops.hpp"

namespace synth::transform::polyhedral {

class Analysis {
 public:
  Analysis() : ctx(isl_ctx_alloc()) { isl_options_set_on_error(ctx.get(), ISL_ON_ERROR_CONTINUE); }
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;
  ~Analysis() { isl_ctx_free(ctx.release()); }

  /// Effort counts isl's steps, so that the outcome is the same on every machine.
  void attempt(const std::function<void()>& work) {
    const unsigned long effort = failures_ == 0 ? 3'000'000 : 400'000;
    if (failures_ == 3) throw Obstacle("the kernel has been too costly to analyse");
    isl_ctx_reset_operations(ctx.get());
    isl_ctx_set_max_operations(ctx.get(), effort);
    try {
      work();
    } catch (const isl::exception& error) {
      // isl's C functions tell of the limit by giving nothing, which the next call refuses.
      const bool is_costly = dynamic_cast<const isl::exception_quota*>(&error) != nullptr ||
                             isl_ctx_last_error(ctx.get()) == isl_error_quota;
      ++failures_;
      isl_ctx_reset_error(ctx.get());
      isl_ctx_set_max_operations(ctx.get(), 0);
      throw Obstacle(is_costly ? "it is too costly to analyse"
                               : fmt::format("isl cannot analyse it ({})", error.what()));
    }
    isl_ctx_set_max_operations(ctx.get(), 0);
  }

  isl::ctx ctx;

 private:
  int failures_ = 0;
};

struct Mapping::Hazards : std::vector<isl::ast_expr> {};

namespace {

/// Gives up tiling along one dimension: the outermost that is not shared, or else any.
bool untile(Plan& plan, const Task& task) {
  std::vector<int> tiled = plan.tiled(task);
  std::stable_partition(tiled.begin(), tiled.end(),
                        [&](int each) { return !plan.dimensions[each].is_shared; });
  if (!tiled.empty()) plan.dimensions[tiled[0]].is_tiled = false;
  return !tiled.empty();
}

bool fits(const Plan& plan, int room) {
  for (const Task& task : plan.tasks) {
    for (const Buffer& buffer : task.buffers) {
      const int size = size_of(plan.array_of(buffer).dtype);
      if (buffer.sizes.back() * size > longest_row || buffer.rows() > most_rows) return false;
    }
  }
  return plan.bytes <= room;
}

void add_scans(const Plan& plan, Part& part) {
  std::optional<isl::set> tiles;
  for (const int piece : part.pieces) {
    const isl::set own = plan.tiles(piece, part.path, part.outer);
    tiles = tiles ? tiles->unite(own) : own;
  }
  part.code = scan(tiles.value());
  for (Part& child : part.children) add_scans(plan, child);
}

Plan make_plan(const Model& model, const Band& schedule, bool may_skew, int room) {
  Plan plan = place(model, schedule, may_skew);
  group_uses(plan);
  for (int budget = room;;) {
    choose_sizes(plan, budget);
    const auto stuck = std::ranges::find_if_not(
        plan.tasks, [&](Task& task) { return settle_buffers(plan, task); });
    if (stuck != plan.tasks.end()) {
      if (untile(plan, *stuck)) continue;
      throw Obstacle(fmt::format("line {} reaches one element in two ways",
                                 plan.action_of(stuck->pieces[0]).where().line));
    }
    for (Task& task : plan.tasks) plan_sweeps(plan, task);
    lay_out_buffers(plan);
    if (fits(plan, room)) break;
    budget = budget * 4 / 5;
    if (budget < room / 8) throw Obstacle("its buffers do not fit the local store");
  }
  add_scans(plan, plan.root);
  return plan;
}

/// Parallel loops that need no skewing are best, and a wavefront comes before tiles that are askew.
Plan best_plan(const Model& model, int room) {
  using Order = Model::Order;
  std::map<Order, Band> schedules;
  std::string obstacle;
  for (const auto& [order, may_skew] : {std::pair(Order::outer_parallel, false),
                                        {Order::as_written, false},
                                        {Order::skewed, true},
                                        {Order::outer_parallel, true}}) {
    try {
      if (!schedules.contains(order)) schedules.emplace(order, model.schedule(order));
      return make_plan(model, schedules.at(order), may_skew, room);
    } catch (const Obstacle& found) {
      if (order == Order::as_written) obstacle = found.what();
    }
  }
  throw Obstacle(obstacle);
}

}  // namespace

std::shared_ptr<Analysis> start_analysis() { return std::make_shared<Analysis>(); }

Mapping::Mapping(std::shared_ptr<Analysis> analysis, const Tree& tree,
                 std::span<const Statement* const> loops, int room)
    : nest(raise(tree, loops)),
      tree_(tree),
      analysis_(std::move(analysis)),
      hazards_(std::make_unique<Hazards>()) {
  analysis_->attempt([&] {
    model_ = std::make_unique<Model>(analysis_->ctx, nest);
    plan_ = std::make_unique<Plan>(best_plan(*model_, room));
    for (const Hazard& hazard : nest.hazards) {
      const isl::set happens = model_->hazard(hazard);
      if (!happens.is_empty()) hazards_->push_back(builder_for(happens.space()).expr_from(happens));
    }
  });
}

Mapping::~Mapping() = default;

int Mapping::bytes() const { return bytes_for(*plan_); }

void Mapping::report(Facts& facts) const { describe(*plan_, facts); }

Node Mapping::is_safe(Builder& b, const std::function<Node(ValueId)>& outer) const {
  Node safe = Node::of(b, DType::boolean, 1);
  for (const ValueId id : nest.parameters) {
    const Node value = outer(id).as(DType::int64);
    safe = safe & (value <= nest.limit) & (value >= -nest.limit);
  }
  for (const Array& array : nest.arrays) {
    if (array.is_scalar()) continue;
    const Argument own(b, array, tree_);
    safe = safe & ((own.address & 0xFFFFFFFF) + own.pitch(-1) < INT32_MAX - (1 << 20));
  }
  const LoopWriter writer(b, DType::int64, outer);
  for (const isl::ast_expr& hazard : *hazards_) safe = safe & ~writer.truth(hazard);
  return safe;
}

std::function<void()> Mapping::add_routines(const Transfers& transfers, Node room,
                                            const Outside& outside) const {
  return add_driver(tree_, *plan_, transfers, room, outside);
}

}  // namespace synth::transform::polyhedral

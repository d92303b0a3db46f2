// Picks tile sizes by a model of time: the SPUs share the memory's bandwidth, and split the work.
#include <isl/ilp.h>

#include <algorithm>
#include <cmath>

#include "transform/polyhedral/plan.hpp"

namespace synth::transform::polyhedral {
namespace {

// What a loop with run-time bounds is taken to have: in a nest, and alone
constexpr double usual_trips = 512, usual_length = 1 << 18;
constexpr double spus = 8, bytes_per_cycle = 8;
// In cycles
constexpr double task_cost = 700, row_cost = 150, vector_loop_cost = 150;

/// A buffer's extents grow in a straight line with each size.
struct Growth {
  std::vector<int> at_trial;
  std::map<int, std::vector<double>> slopes;  // by dimension

  [[nodiscard]] bool depends_on(int dimension) const {
    return slopes.contains(dimension) &&
           std::ranges::any_of(slopes.at(dimension), [](double slope) { return slope > 0; });
  }
};

class Chooser {
 public:
  Chooser(Plan& plan, int phase, int room) : plan_(plan), room_(room) {
    for (const Task& task : plan.tasks) {
      if (task.phase == phase) add_task(task);
    }
  }

  /// Doubles one or two sizes, and perhaps halves another, for as long as that gains.
  void run() {
    std::vector<int> choices{none};
    for (const auto& [dimension, trips] : trips_) size(choices.emplace_back(dimension)) = 1;
    for (double best = cost();;) {
      std::map<int, int> chosen;
      const auto consider = [&](int first, int second, int halved) {
        const std::map<int, int> old = sizes();
        bool is_legal = true;
        for (const int up : {first, second})
          is_legal &= up == none || (size(up) *= 2) < 2 * largest(up);
        is_legal &= halved == none || (size(halved) /= 2) > 0;
        if (const double own = is_legal ? cost() : best; own < best * 0.999) {
          best = own;
          chosen = sizes();
        }
        for (const auto& [dimension, each] : old) size(dimension) = each;
      };
      for (std::size_t i = 1; i < choices.size(); ++i) {
        for (std::size_t j = 0; j < i; ++j) {
          for (const int halved : choices) consider(choices[i], choices[j], halved);
        }
      }
      if (chosen.empty()) return;
      for (const auto& [dimension, each] : chosen) size(dimension) = each;
    }
  }

 private:
  struct Load {
    const Task* task;
    std::vector<int> tiled;
    int vector;
    std::vector<Growth> growths{};
  };

  [[nodiscard]] int& size(int dimension) const { return plan_.dimensions[dimension].size; }
  [[nodiscard]] std::map<int, int> sizes() const {
    std::map<int, int> all;
    for (const auto& [dimension, trips] : trips_) all[dimension] = size(dimension);
    return all;
  }
  /// A wavefront is wide only if there are many tiles along each side.
  [[nodiscard]] double largest(int dimension) const {
    const double for_waves = trips_.size() > 2 ? 32 : 64;
    return std::min(trips_.at(dimension),
                    plan_.dimensions[dimension].is_in_wave ? for_waves : 4096);
  }

  [[nodiscard]] std::vector<int> measure(const Task& task, const Buffer& buffer) const {
    const std::size_t depth = plan_.array_of(buffer).is_scalar() ? buffer.key : task.path.size();
    return sizes_of(box_of(plan_, buffer, std::span(task.path).first(depth)));
  }

  void add_task(const Task& task) {
    Load& load = loads_.emplace_back(
        Load{&task, plan_.tiled(task), vector_dimension(plan_, task, task.pieces)});
    const bool has_rows = std::ranges::any_of(
        task.buffers, [&](const Buffer& buffer) { return plan_.array_of(buffer).rank > 1; });
    for (const int dimension : load.tiled) {
      const isl::union_pw_aff value =
          plan_.dimensions[dimension].value.intersect_domain(plan_.model->domain_of(task.pieces));
      const isl::val span = isl::manage(isl_union_pw_aff_max_val(value.copy()))
                                .sub(isl::manage(isl_union_pw_aff_min_val(value.copy())));
      const double usual = load.tiled.size() > 1 || has_rows ? usual_trips : usual_length;
      const double own = span.is_int() ? static_cast<double>(span.num_si() + 1) : usual;
      double& trips = trips_.try_emplace(dimension, own).first->second;
      trips = span.is_int() ? std::max(trips, own) : std::min(trips, own);
    }
    for (const Buffer& buffer : task.buffers) {
      Growth& growth = load.growths.emplace_back(Growth{measure(task, buffer)});
      for (const int dimension : load.tiled) {
        size(dimension) = 2 * trial_size;
        const std::vector<int> grown = measure(task, buffer);
        size(dimension) = trial_size;
        for (std::size_t axis = 0; axis < grown.size(); ++axis)
          growth.slopes[dimension].push_back(1.0 * (grown[axis] - growth.at_trial[axis]) /
                                             trial_size);
      }
    }
  }

  [[nodiscard]] double tiles_along(int dimension) const {
    return std::ceil(trips_.at(dimension) / size(dimension));
  }

  /// The number of rows, and the bytes in each.
  [[nodiscard]] std::pair<double, double> shape(const Buffer& buffer, const Growth& growth) const {
    double elements = 1;
    double last = 1;
    for (std::size_t axis = 0; axis < growth.at_trial.size(); ++axis) {
      last = growth.at_trial[axis];
      for (const auto& [dimension, slopes] : growth.slopes)
        last += slopes[axis] * (size(dimension) - trial_size);
      elements *= last = std::max(last, 1.0);
    }
    return {elements / last, last * size_of(plan_.array_of(buffer).dtype)};
  }

  [[nodiscard]] double cost(const Load& load) const {
    double points = 1, tiles = 1, shared = 1;
    for (const int dimension : load.tiled) {
      points *= std::min<double>(size(dimension), trips_.at(dimension));
      tiles *= tiles_along(dimension);
      if (plan_.dimensions[dimension].is_shared) shared *= tiles_along(dimension);
    }
    double room = 0, bytes = 0, widest = 0, cycles = task_cost, uses = 0;
    bool has_totals = false;
    for (std::size_t i = 0; i < load.growths.size(); ++i) {
      const Buffer& buffer = load.task->buffers[i];
      const Growth& growth = load.growths[i];
      const auto [rows, width] = shape(buffer, growth);
      if (width > longest_row - 32 || rows > most_rows) return HUGE_VAL;
      const bool moves = !plan_.array_of(buffer).is_scalar();
      room += (moves ? 2 : 1) * (rows * (width + 32) + 2048);
      uses += static_cast<double>(buffer.members.size());
      widest = std::max(widest, rows > 1 ? width : 0);
      if (buffer.writes &&
          !std::ranges::all_of(load.tiled, [&](int d) { return growth.depends_on(d); })) {
        has_totals = true;
        cycles += rows * width / 4;
      }
      const bool stays = !load.tiled.empty() && !growth.depends_on(load.tiled.back());
      const double times = (moves ? int{buffer.reads} + int{buffer.writes} : 0) /
                           (stays ? tiles_along(load.tiled.back()) : 1);
      bytes += times * rows * (width + 128);  // a row is seldom in whole lines
      cycles += times * rows * (buffer.is_exact ? row_cost : 4);
    }
    if (room > room_) return HUGE_VAL;
    if (load.vector == none) {
      // A block of scalar totals spans several rows, which must be short.
      cycles += points * uses * (has_totals && widest <= 512 ? 1 : 3) +
                (load.tiled.empty() ? 0 : 20 * points / size(load.tiled.back()));
    } else if (has_totals) {
      cycles += points / 4 * std::max(1.0, 32.0 / size(load.vector));
    } else {
      cycles += points * uses / 2 + points / size(load.vector) * vector_loop_cost;
    }
    const double moving = bytes / bytes_per_cycle;
    const double working = (cycles + moving / 8) / std::min(shared, spus);
    return tiles * (std::max(moving, working) + (moving + working) / 4);
  }

  [[nodiscard]] double cost() const {
    double total = 0;
    for (const Load& load : loads_) total += cost(load);
    return total;
  }

  Plan& plan_;
  const int room_;
  std::vector<Load> loads_;
  std::map<int, double> trips_;  // by dimension
};

}  // namespace

void choose_sizes(Plan& plan, int room) {
  plan.reset_sizes();
  for (int phase = 1; phase <= plan.tasks.back().phase; ++phase) Chooser(plan, phase, room).run();
}

}  // namespace synth::transform::polyhedral

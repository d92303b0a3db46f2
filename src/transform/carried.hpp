// The outer variables that a loop changes. Its trips can be reordered only if all are reductions.
#pragma once

#include <map>
#include <stdexcept>

#include "kernel/tree.hpp"

namespace synth::transform {

/// Why a loop stays as it is, for the report.
struct Obstacle : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Carried {
 public:
  Carried(const kernel::Tree& tree, std::function<bool(kernel::VariableId)> is_outer)
      : tree_(tree), is_outer_(std::move(is_outer)) {}

  /// Call it for every statement of the loop.
  void note(const kernel::Statement& statement);
  /// Throws an Obstacle. `advice` follows the one for a float reduction; without any, they pass.
  std::map<kernel::VariableId, kernel::Op> reductions(const char* advice);

 private:
  bool accumulates(kernel::ValueId id, kernel::VariableId variable, std::optional<kernel::Op>& op);

  const kernel::Tree& tree_;
  std::function<bool(kernel::VariableId)> is_outer_;
  std::map<kernel::ValueId, int> uses_;
  // With their lines
  std::map<kernel::ValueId, int> reads_;
  std::vector<std::pair<kernel::Assign, int>> updates_;
};

}  // namespace synth::transform

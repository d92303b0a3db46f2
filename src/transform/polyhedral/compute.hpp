// The code that runs a tile's points on its buffers.
#pragma once

#include "kernel/node.hpp"
#include "transform/polyhedral/plan.hpp"

namespace synth::transform::polyhedral {

/// One task, inside its subroutine.
struct Tile {
  Builder& b;
  const Tree& source;
  const Plan& plan;
  const Task& task;
  std::function<Node(ValueId)> outer;
  std::vector<Node> coordinates;
  // For each buffer: where its element 0 would be
  std::vector<Node> bases{};
  std::vector<Space> spaces{};
  std::map<VariableId, Cell> totals{};  // of reductions
};

void compute(const Tile& tile);

}  // namespace synth::transform::polyhedral

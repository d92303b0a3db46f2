// How workers wait for each other and combine their results, through the shared workspace.
//
// A worker has a line for a round number and a line for a value, twice over: rounds use the two
// pairs in turn, so nobody overwrites what a slower worker has yet to read.
#pragma once

#include <optional>

#include "kernel/node.hpp"

namespace synth::transform {

class Team {
 public:
  /// Call at the start of the kernel.
  explicit Team(kernel::Builder& b);

  void barrier() { meet(std::nullopt, kernel::Op::add); }
  /// Leaves every worker with the workers' values combined in rank order.
  void combine(const kernel::Cell& variable, kernel::Op op) { meet(variable, op); }
  /// Numbers that rise by one, whichever worker takes them. All count from the last `end_tickets`.
  kernel::Node take_ticket();
  /// Each worker calls it once all have stopped taking them, with the same count.
  void end_tickets(kernel::Node count) { tickets_.set(*tickets_ + count); }

 private:
  [[nodiscard]] kernel::Node workspace() const;
  void meet(const std::optional<kernel::Cell>& variable, kernel::Op op);
  void publish(kernel::Node line, kernel::Node value);
  kernel::Node fetch(kernel::Node line, Type type);
  void order(kernel::Order kind);

  kernel::Builder& b_;
  kernel::Cell round_;
  kernel::Cell tickets_;
  std::optional<kernel::Node> local_line_;  // on an SPU
};

}  // namespace synth::transform

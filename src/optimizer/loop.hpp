// A loop of one block as a graph: what each instruction needs from its own trip and earlier ones.
#pragma once

#include <optional>

#include "optimizer/code.hpp"

namespace synth::optimizer {

/// At most this many trips are under way at once.
inline constexpr int most_stages = 8;

struct Loop {
  static constexpr int longest = 512;

  struct Input {
    int node = none;   // none for a register that the loop leaves alone
    int distance = 0;  // in trips
  };
  struct Node {
    Op op;
    std::array<Input, 4> inputs{};  // by operand
    /// The node that moves its base register, if its displacement can make up for any other time.
    Input mover{};
    int cycle = none;      // the first node of the recurrence that it shares with others
    bool decides = false;  // whether the branch depends on it
    bool is_last = false;  // to write a register that is live between trips, or afterwards
    bool is_copy = false;  // it keeps a value for longer than a trip
    int time = 0;
  };
  struct Edge {
    int from;
    int to;
    int latency;
    int distance;
  };
  /// Two registers whose accesses must be this many bytes apart.
  struct Gap {
    int first;
    int second;
    int bytes;
  };

  /// Nothing if the loop talks to a channel, or if its data decide when it ends.
  static std::optional<Loop> of(const Block& block);

  std::vector<Node> nodes;  // the branch is the last, until copies are added
  std::vector<Edge> edges;
  std::vector<Gap> gaps;
};

/// Gives each node its time in a trip, if a trip can begin every `interval` cycles. Then adds the
/// copies that values need to outlast a trip.
bool find_times(Loop& loop, int interval);
/// Of a node's slot: each cycle has an even one and an odd one.
inline int position(const Loop::Node& node) { return 2 * node.time + (node.op.odd() ? 1 : 0); }

/// Rewrites the operands of the timed nodes. False if there are too few registers.
bool assign_registers(Loop& loop, int interval, const Block& block, const Registers& scratch);

}  // namespace synth::optimizer

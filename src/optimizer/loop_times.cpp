// Modulo scheduling. The loop's test is done in the first stage, so no trip is begun on a guess. A
// recurrence stays within one stage, where a translator can still recognise a total.
#include <algorithm>
#include <numeric>

#include "optimizer/loop.hpp"

namespace synth::optimizer {
namespace {

constexpr int most_rounds = 12;

class Timer {
 public:
  Timer(Loop& loop, int interval)
      : nodes_(loop.nodes),
        edges_(loop.edges),
        interval_(interval),
        branch_(static_cast<int>(nodes_.size()) - 1),
        floors_(nodes_.size()),
        into_(nodes_.size()),
        out_of_(nodes_.size()) {
    for (const Loop::Edge& edge : edges_) {
      into_[edge.to].push_back(&edge);
      out_of_[edge.from].push_back(&edge);
    }
  }

  bool run() {
    floors_[branch_] = interval_ - 1;
    for (int round = 0; round < most_rounds; ++round) {
      if (!relax() || !place()) return false;
      if (raise_floors()) continue;
      sink();
      for (int value = 0; value < branch_; ++value) {
        if (!add_copies(value)) return false;
      }
      return std::ranges::max(nodes_, {}, &Loop::Node::time).time < most_stages * interval_;
    }
    return false;
  }

 private:
  [[nodiscard]] int gap(const Loop::Edge& edge) const {
    return edge.latency - edge.distance * interval_;
  }
  [[nodiscard]] bool is_early(int at) const { return nodes_[at].decides || at == branch_; }
  [[nodiscard]] int deadline(int at) const { return (is_early(at) ? 1 : most_stages) * interval_; }

  /// Brings the floors up to the longest paths. False if a recurrence takes too long.
  bool relax() {
    for (int round = 0; round < most_rounds; ++round) {
      bool changed = false;
      for (int at = 0; at <= branch_; ++at) {
        for (const Loop::Edge* edge : into_[at]) {
          changed |= floors_[edge->from] + gap(*edge) > floors_[at];
          floors_[at] = std::max(floors_[at], floors_[edge->from] + gap(*edge));
        }
        if (floors_[at] >= deadline(at)) return false;
      }
      if (!changed) return true;
    }
    return false;
  }

  [[nodiscard]] bool fits(const Loop::Node& node) const {
    for (int i = 0; i < node.op.slots(); ++i) {
      if (taken_[(position(node) + i) % taken_.size()] != 0) return false;
    }
    return true;
  }
  void mark(const Loop::Node& node, bool taken) {
    for (int i = 0; i < node.op.slots(); ++i) taken_[(position(node) + i) % taken_.size()] = taken;
  }

  bool place() {
    taken_.assign(2 * static_cast<std::size_t>(interval_), 0);
    std::vector<int> order(nodes_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int at) {
      return std::tuple(at != branch_, !nodes_[at].decides, floors_[at]);
    });
    for (int at = 0; at <= branch_; ++at) nodes_[at].time = floors_[at];
    for (const int at : order) {
      Loop::Node& node = nodes_[at];
      for (const Loop::Edge* edge : into_[at])
        node.time = std::max(node.time, nodes_[edge->from].time + gap(*edge));
      const int last = std::min(node.time + interval_, deadline(at));
      while (node.time < last && !fits(node)) ++node.time;
      if (node.time >= last) return false;
      mark(node, true);
    }
    return true;
  }

  /// Returns whether the times break a rule, and makes the next round avoid that.
  bool raise_floors() {
    bool is_broken = false;
    for (const Loop::Edge& edge : edges_) {
      const int least = nodes_[edge.from].time + gap(edge);
      if (least <= nodes_[edge.to].time) continue;
      floors_[edge.to] = std::max(floors_[edge.to], least);
      is_broken = true;
    }
    int stage = 0;  // the latest that a divided recurrence reaches
    for (const Loop::Node& node : nodes_) {
      if (node.cycle != none && node.time / interval_ != nodes_[node.cycle].time / interval_)
        stage = std::max({stage, node.time / interval_, nodes_[node.cycle].time / interval_});
    }
    for (int at = 0; at < branch_; ++at) {
      if (nodes_[at].cycle != none && !nodes_[at].decides)
        floors_[at] = std::max(floors_[at], stage * interval_);
    }
    return is_broken || stage > 0;
  }

  /// Moves loads and the like up to their users, so that their values need not be kept.
  void sink() {
    for (int at = branch_; at-- > 0;) {
      Loop::Node& node = nodes_[at];
      const auto varies = [](Loop::Input input) { return input.node != none; };
      const auto is_own = [at](Loop::Input input) { return input.node == at; };
      if (node.decides || node.cycle != none || node.op.written() == none || out_of_[at].empty() ||
          std::ranges::any_of(node.inputs, is_own))
        continue;
      const auto* const first = std::ranges::find_if(node.inputs, varies);
      if (std::ranges::any_of(node.inputs, [&](Loop::Input input) {
            return varies(input) && input.node != first->node;
          }))
        continue;
      int latest = deadline(at) - 1;
      for (const Loop::Edge* edge : out_of_[at])
        latest = std::min(latest, nodes_[edge->to].time - gap(*edge));
      mark(node, false);
      for (node.time = latest; !fits(node);) --node.time;
      mark(node, true);
    }
  }

  /// The next trip overwrites a register, so later users get the value from a chain of copies.
  bool add_copies(int value) {
    struct Use {
      int position;
      int node;
      int operand;
    };
    std::vector<Use> uses;
    for (const Loop::Edge* edge : out_of_[value]) {
      const Loop::Node& user = nodes_[edge->to];
      for (int i = 0; i < std::ssize(user.inputs); ++i) {
        if (user.inputs[i].node == value)
          uses.push_back({position(user) + 2 * interval_ * user.inputs[i].distance, edge->to, i});
      }
    }
    std::ranges::sort(uses, {}, &Use::position);
    int holder = value;
    for (const Use& use : uses) {
      while (use.position > position(nodes_[holder]) + 2 * interval_) {
        if (!add_copy(holder, use.position / 2)) return false;
        holder = static_cast<int>(nodes_.size()) - 1;
      }
      nodes_[use.node].inputs[use.operand].node = holder;
    }
    return true;
  }

  /// As late as it can be, in either pipe.
  bool add_copy(int source, int needed_at) {
    const Loop::Node from = nodes_[source];
    const std::array ops{Op::of(spu::lr(0, 0), from.op.origin),
                         Op::of(spu::rotqbyi(0, 0, 0), from.op.origin)};
    for (int slot = position(from) + 2 * interval_; slot-- > 2 * (from.time + from.op.latency());) {
      Loop::Node copy{.op = ops[slot % 2], .is_copy = true, .time = slot / 2};
      if (copy.time + copy.op.latency() > needed_at || !fits(copy)) continue;
      copy.inputs[1] = {source, 0};
      mark(copy, true);
      nodes_.push_back(copy);
      return true;
    }
    return false;
  }

  std::vector<Loop::Node>& nodes_;
  const std::vector<Loop::Edge>& edges_;
  const int interval_;
  const int branch_;
  // By node
  std::vector<int> floors_;
  std::vector<std::vector<const Loop::Edge*>> into_, out_of_;
  std::vector<std::uint8_t> taken_;  // by slot of a trip
};

}  // namespace

bool find_times(Loop& loop, int interval) { return Timer(loop, interval).run(); }

}  // namespace synth::optimizer

// Registers for a pipelined loop. A value occupies an arc of the circle of a trip's slots, and
// values whose arcs do not meet share a register. What is live at either end of the loop is in its
// old register there, so nothing has to be moved before or afterwards.
#include <algorithm>
#include <numeric>

#include "optimizer/loop.hpp"

namespace synth::optimizer {
namespace {

using Slots = std::bitset<4 * std::size_t{Loop::longest}>;

/// A value, with those that are made from it in place.
struct Web {
  Slots slots;
  int first = INT32_MAX;  // the positions of its definitions
  int last = 0;
  int reg = none;
  bool is_pinned = false;
  bool has_copy = false;
};

class Assigner {
 public:
  Assigner(Loop& loop, int interval, const Block& block)
      : nodes_(loop.nodes), circle_(2 * interval), block_(block), roots_(nodes_.size()) {
    pinned_at_.fill(none);
  }

  bool run(const Registers& scratch) {
    if (circle_ > static_cast<int>(Slots().size()) || !find_webs()) return false;
    Registers usable = scratch & ~(block_.live_in | block_.live_out);
    for (const Loop::Node& node : nodes_) {
      if (node.op.written() != none && !node.is_copy) usable.set(node.op.written());
      if (node.is_last) pinned_at_[node.op.written()] = position(node);
    }
    for (auto& [root, web] : webs_) {
      if (web.is_pinned && !give(web, nodes_[root].op.written())) return false;
    }
    for (auto& [root, web] : webs_) {
      if (web.reg == none && !web.has_copy) give(web, nodes_[root].op.written());
    }
    for (auto& [root, web] : webs_) {
      for (int reg = 0; web.reg == none; ++reg) {
        if (reg == 128) return false;
        if (usable[reg]) give(web, reg);
      }
    }
    for (int at = 0; at < std::ssize(nodes_); ++at) {
      Loop::Node& node = nodes_[at];
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.inputs[i].node != none) node.op.operands[i] = webs_[root(node.inputs[i].node)].reg;
      }
      if (node.op.written() != none) node.op.operands[0] = webs_[root(at)].reg;
    }
    return true;
  }

 private:
  [[nodiscard]] int root(int at) const {
    while (roots_[at] != at) at = roots_[at];
    return at;
  }

  /// False if a web meets itself.
  bool find_webs() {
    std::iota(roots_.begin(), roots_.end(), 0);
    std::vector<int> ends(nodes_.size());
    for (int at = 0; at < std::ssize(nodes_); ++at) {
      const Loop::Node& node = nodes_[at];
      for (const auto [source, distance] : node.inputs) {
        if (source != none)
          ends[source] = std::max(ends[source], position(node) + distance * circle_);
      }
      if (!node.op.modifies()) continue;
      const auto [low, high] = std::minmax({root(at), root(node.inputs[0].node)});
      roots_[high] = low;
    }
    for (int at = 0; at < std::ssize(nodes_); ++at) {
      const Loop::Node& node = nodes_[at];
      if (node.op.written() == none) continue;
      Web& web = webs_[root(at)];
      const int begin = position(node);
      for (int slot = begin; slot < std::max(ends[at], begin + 1); ++slot) {
        if (web.slots[slot % circle_]) return false;
        web.slots.set(slot % circle_);
      }
      web.first = std::min(web.first, begin);
      web.last = std::max(web.last, begin);
      web.is_pinned |= node.is_last;
      web.has_copy |= node.is_copy;
    }
    return true;
  }

  bool give(Web& web, int reg) {
    // The first trips must not overwrite what comes in, nor the last ones what goes out.
    if (const int pinned = pinned_at_[reg]; pinned != none) {
      if (web.has_copy || web.last > pinned ||
          (block_.live_in[reg] && web.first < pinned - circle_))
        return false;
    }
    if ((taken_[reg] & web.slots).any()) return false;
    taken_[reg] |= web.slots;
    web.reg = reg;
    return true;
  }

  std::vector<Loop::Node>& nodes_;
  const int circle_;
  const Block& block_;
  std::vector<int> roots_;  // by node
  std::map<int, Web> webs_;
  // By register
  std::array<int, 128> pinned_at_{};
  std::array<Slots, 128> taken_{};
};

}  // namespace

bool assign_registers(Loop& loop, int interval, const Block& block, const Registers& scratch) {
  return Assigner(loop, interval, block).run(scratch);
}

}  // namespace synth::optimizer

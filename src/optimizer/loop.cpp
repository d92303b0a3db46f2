#include "optimizer/loop.hpp"

#include <algorithm>

#include "optimizer/addresses.hpp"

namespace synth::optimizer {
namespace {

constexpr std::size_t most_gaps = 6;

class Analysis {
 public:
  explicit Analysis(const Block& block) : block_(block) { last_writers_.fill(none); }

  std::optional<Loop> run() {
    for (const Op& op : block_.ops) {
      if (op.has(isa::effect::ordered) && !op.halts()) return std::nullopt;
      if (op.written() != none) {
        last_writers_[op.written()] = static_cast<int>(nodes_.size());
        ++writes_[op.written()];
      }
      nodes_.push_back({op});
      addresses_.push_back(at_end_.follow(op));
    }
    connect_registers();
    if (!find_test()) return std::nullopt;
    keep_readers_ahead();
    for (int a = 0; a < std::ssize(nodes_); ++a) {
      for (int b = a + 1; b < std::ssize(nodes_); ++b) connect_memory(a, b);
    }
    return std::move(loop_);
  }

 private:
  using Nodes = std::bitset<Loop::longest>;

  [[nodiscard]] bool moves_base(const Op& access) const {
    if (!access.is(spu::lqd) && !access.is(spu::stqd)) return false;
    const int base = access.operands[2];
    if (writes_[base] != 1) return false;
    const Op& mover = nodes_[last_writers_[base]].op;
    return mover.is(spu::ai) && mover.operands[1] == base && mover.operands[2] % 16 == 0 &&
           std::abs(access.operands[1]) + (most_stages + 1) * std::abs(mover.operands[2]) <=
               spu::max_displacement;
  }

  void connect_registers() {
    std::array<Loop::Input, 128> current;
    for (int reg = 0; reg < 128; ++reg) current[reg] = {last_writers_[reg], 1};
    for (int at = 0; at < std::ssize(nodes_); ++at) {
      Loop::Node& node = nodes_[at];
      node.op.each_read([&](int i) {
        const Loop::Input input = current[node.op.operands[i]];
        if (input.node == none) return;
        if (i == 2 && moves_base(node.op)) return static_cast<void>(node.mover = input);
        node.inputs[i] = input;
        loop_.edges.push_back({input.node, at, nodes_[input.node].op.latency(), input.distance});
      });
      const int reg = node.op.written();
      if (reg == none) continue;
      current[reg] = {at, 0};
      node.is_last = last_writers_[reg] == at && block_.live_out[reg];
    }
  }

  /// Marks the recurrences too.
  bool find_test() {
    std::vector<Nodes> needs(nodes_.size());
    for (const Loop::Edge& edge : loop_.edges) needs[edge.to].set(edge.from);
    for (std::size_t by = 0; by < needs.size(); ++by) {
      for (Nodes& own : needs) {
        if (own[by]) own |= needs[by];
      }
    }
    for (int at = 0; at < std::ssize(nodes_); ++at) {
      Loop::Node& node = nodes_[at];
      node.decides = needs.back()[at];
      if (node.decides && (node.op.has(~isa::Effects{0}) || node.op.modifies())) return false;
      for (int other = 0; other < std::ssize(nodes_) && node.cycle == none; ++other) {
        if (other != at && needs[at][other] && needs[other][at]) node.cycle = std::min(at, other);
      }
    }
    return needs.back().any();
  }

  /// An instruction that modifies a value in place comes after its other readers.
  void keep_readers_ahead() {
    const std::size_t count = loop_.edges.size();
    for (int at = 0; at < std::ssize(nodes_); ++at) {
      const Loop::Input own = nodes_[at].inputs[0];
      for (std::size_t i = 0; nodes_[at].op.modifies() && i < count; ++i) {
        const Loop::Edge use = loop_.edges[i];
        if (use.from == own.node && use.to != at)
          loop_.edges.push_back({use.to, at, 1, own.distance - use.distance});
      }
    }
  }

  /// How far an address moves in each trip.
  [[nodiscard]] std::optional<int> step(int root) const {
    if (root < 0) return 0;
    if (root >= 128 || at_end_[root].root != root) return std::nullopt;
    return at_end_[root].offset;
  }

  bool require_gap(Address a, Address b, int step) {
    if (a.root < 0 || b.root < 0) return false;
    const int bytes = std::abs(a.offset - b.offset) + most_stages * std::abs(step) + 16;
    if (bytes > INT16_MAX) return false;
    for (Loop::Gap& gap : loop_.gaps) {
      if (std::minmax(gap.first, gap.second) != std::minmax(a.root, b.root)) continue;
      gap.bytes = std::max(gap.bytes, bytes);
      return true;
    }
    if (loop_.gaps.size() == most_gaps) return false;
    loop_.gaps.push_back({a.root, b.root, bytes});
    return true;
  }

  void connect_memory(int a, int b) {
    const Op& x = nodes_[a].op;
    const Op& y = nodes_[b].op;
    const auto is_seen = [](const Op& op) { return op.halts() || op.has(isa::effect::stores); };
    if (x.accesses() && y.accesses()) {
      if ((!is_seen(x) && !is_seen(y)) || are_apart(x, y)) return;
      const Address p = addresses_[a];
      const Address q = addresses_[b];
      if (const auto pace = step(p.root); pace && p.root == q.root) {
        for (int trips = -most_stages; trips <= most_stages; ++trips) {
          if (!Address::is_near(p.offset - q.offset - trips * *pace)) continue;
          loop_.edges.push_back(trips >= 0 ? Loop::Edge{a, b, 1, trips}
                                           : Loop::Edge{b, a, 1, -trips});
        }
        return;
      } else if (pace && pace == step(q.root) && require_gap(p, q, *pace)) {
        return;
      }
    } else if (!is_seen(x) || !is_seen(y)) {
      return;
    }
    loop_.edges.push_back({a, b, 1, 0});
    loop_.edges.push_back({b, a, 1, 1});
  }

  const Block& block_;
  Loop loop_;
  std::vector<Loop::Node>& nodes_ = loop_.nodes;
  std::vector<Address> addresses_;  // by node
  Addresses at_end_;
  // By register
  std::array<int, 128> last_writers_{};
  std::array<int, 128> writes_{};
};

}  // namespace

std::optional<Loop> Loop::of(const Block& block) {
  const Op* branch = block.branch();
  if (block.kind != Block::Kind::free || block.destination() != block.label ||
      block.ops.size() > longest || !branch->pipelines ||
      (!branch->is(spu::brnz) && !branch->is(spu::brz)))
    return std::nullopt;
  return Analysis(block).run();
}

}  // namespace synth::optimizer

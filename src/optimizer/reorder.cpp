// List scheduling of one block. Values are first given registers of their own, so that little but
// true dependences is left.
#include <deque>
#include <numeric>
#include <queue>
#include <utility>

#include "optimizer/addresses.hpp"
#include "optimizer/passes.hpp"

namespace synth::optimizer {
namespace {

/// A value, with the instructions that modify it in place.
struct Web {
  int reg;
  int last = none;  // the instruction that last mentions it
  bool stays;       // it is live at one end of the block
};

/// Hands out the register that has been free for longest. False if there are too few.
bool rename(Block& block, const Registers& scratch, bool takes_all) {
  std::vector<Web> webs;
  webs.reserve(128 + block.ops.size());
  std::array<int, 128> current{};
  for (int reg = 0; reg < 128; ++reg) webs.push_back({current[reg] = reg, none, true});
  Ops ops = block.ops;  // with webs for registers
  for (int at = 0; at < std::ssize(ops); ++at) {
    Op& op = ops[at];
    const int written = op.written();
    op.each_read([&](int i) { webs[op.operands[i] = current[op.operands[i]]].last = at; });
    if (written == none || op.modifies()) continue;
    op.operands[0] = current[written] = static_cast<int>(webs.size());
    webs.push_back({written, at, false});
  }
  for (int reg = 0; reg < 128; ++reg) webs[current[reg]].stays |= block.live_out[reg];

  const Registers pool = scratch & ~(block.live_in | block.live_out);
  std::deque<int> free;
  for (int reg = 0; reg < 128; ++reg) {
    if (pool[reg]) free.push_back(reg);
  }
  std::vector<int> given(webs.size());
  std::iota(given.begin(), given.begin() + 128, 0);
  for (int at = 0; at < std::ssize(ops); ++at) {
    Op& op = ops[at];
    const int made = op.modifies() ? none : op.written();
    bool continues = false;  // a value that has stayed in this register, such as a total
    const auto release = [&](int web) {
      if (webs[web].last != at) return;
      if (pool[given[web]]) free.push_back(given[web]);
      webs[web].last = none;
    };
    op.each_read([&](int i) {
      const int web = op.operands[i];
      continues |= made != none && given[web] == webs[made].reg && !pool[given[web]];
      op.operands[i] = given[web];
      release(web);
    });
    if (made == none) continue;
    given[made] = webs[made].reg;
    if (!webs[made].stays && (pool[given[made]] || (takes_all && !continues))) {
      if (free.empty()) return false;
      given[made] = free.front();
      free.pop_front();
    }
    op.operands[0] = given[made];
    release(made);
  }
  block.ops = std::move(ops);
  return true;
}

class Graph {
 public:
  struct Edge {
    int to;
    int latency;
  };
  struct Node {
    std::vector<Edge> successors;
    int waiting = 0;  // for this many predecessors
  };

  explicit Graph(const Ops& ops) : nodes(ops.size()), ops_(ops) {
    writers_.fill(none);
    for (int at = 0; at < std::ssize(ops); ++at) {
      order_memory(at);
      order_registers(at);
    }
    const auto last = static_cast<int>(ops.size()) - 1;
    if (!ops[last].branches() && !ops[last].stops()) return;
    for (int at = 0; at < last; ++at) add(at, last);
  }

  std::vector<Node> nodes;

 private:
  struct Access {
    int at;
    Address address;
  };
  /// Keeps the time for a long block linear.
  static constexpr std::size_t most_stores = 96;

  void add(int from, int to, int latency = 0) {
    if (from == none || from == to) return;
    nodes[from].successors.push_back({to, latency});
    ++nodes[to].waiting;
  }

  void order_registers(int at) {
    const Op& op = ops_[at];
    op.each_read([&](int i) {
      const int writer = writers_[op.operands[i]];
      if (writer != none) add(writer, at, ops_[writer].latency());
      readers_[op.operands[i]].push_back(at);
    });
    if (op.written() == none) return;
    add(std::exchange(writers_[op.written()], at), at);
    for (const int reader : readers_[op.written()]) add(reader, at);
    readers_[op.written()].clear();
  }

  void order_memory(int at) {
    const Op& op = ops_[at];
    const Access own{at, addresses_.follow(op)};
    const bool is_store = op.has(isa::effect::stores);
    if (!op.accesses() && !op.has(isa::effect::ordered)) return;
    add(barrier_, at);
    // A load cannot fault, so it may pass a halt.
    if (!op.has(isa::effect::loads)) add(halt_, at);
    const bool is_barrier = op.accesses() ? stores_.size() == most_stores : !op.halts();
    const auto after = [&](const std::vector<Access>& earlier) {
      for (const auto& [other, address] : earlier) {
        const bool may_meet = address.root != own.address.root ||
                              Address::is_near(address.offset - own.address.offset);
        if (is_barrier || op.halts() || (may_meet && !are_apart(op, ops_[other]))) add(other, at);
      }
    };
    after(stores_);
    if (is_store || is_barrier) after(loads_);
    if (is_barrier) {
      barrier_ = at;
      loads_.clear();
      stores_.clear();
    } else if (op.halts()) {
      halt_ = at;
    } else {
      (is_store ? stores_ : loads_).push_back(own);
    }
  }

  const Ops& ops_;
  std::array<int, 128> writers_{};
  std::array<std::vector<int>, 128> readers_;
  Addresses addresses_;
  std::vector<Access> loads_, stores_;  // since the barrier
  int barrier_ = none;
  int halt_ = none;
};

/// Each cycle, each pipe takes the ready instruction with the longest path behind it.
Ops list_order(const Ops& ops) {
  Graph graph(ops);
  std::vector<int> heights(ops.size());
  for (auto at = std::ssize(ops); at-- > 0;) {
    heights[at] = ops[at].written() != none ? ops[at].latency() : 0;
    for (const auto [to, latency] : graph.nodes[at].successors)
      heights[at] = std::max(heights[at], heights[to] + std::max(latency, 1));
  }
  using Queue = std::priority_queue<std::pair<int, int>>;  // the indices are negated
  Queue coming;
  std::array<Queue, 2> ready;
  std::vector<int> earliest(ops.size());
  for (int at = 0; at < std::ssize(ops); ++at) {
    if (graph.nodes[at].waiting == 0) coming.emplace(0, -at);
  }
  Ops order;
  order.reserve(ops.size());
  for (int slot = 0; order.size() < ops.size(); ++slot) {
    const int cycle = slot / 2;
    for (; !coming.empty() && -coming.top().first <= cycle; coming.pop()) {
      const int at = -coming.top().second;
      ready[ops[at].odd() ? 1 : 0].emplace(heights[at], -at);
    }
    if (ready[slot % 2].empty()) continue;
    const int at = -ready[slot % 2].top().second;
    ready[slot % 2].pop();
    order.push_back(ops[at]);
    for (const auto [to, latency] : graph.nodes[at].successors) {
      earliest[to] = std::max(earliest[to], cycle + latency);
      if (--graph.nodes[to].waiting == 0) coming.emplace(-earliest[to], -to);
    }
    slot += ops[at].slots() - 1;
  }
  return order;
}

}  // namespace

void reorder(Block& block, const Registers& scratch) {
  if (block.ops.size() < 2) return;
  Block renamed = block;
  if (!rename(renamed, scratch, true)) rename(renamed, scratch, false);
  Ops order = list_order(renamed.ops);
  const bool is_loop = block.destination() == block.label;
  if (estimate(order, is_loop) < estimate(block.ops, is_loop)) block.ops = std::move(order);
}

}  // namespace synth::optimizer

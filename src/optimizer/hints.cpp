// What the SPU's fetch and issue need: a hint for each branch that is likely to be taken, hbrp
// where loads and stores would starve fetch or the fetch erratum looms, and pairs at even
// addresses.
#include <algorithm>

#include "optimizer/passes.hpp"

namespace synth::optimizer {
namespace {

/// In instructions. Padding may double the second, and a hint reaches 255.
constexpr int ample_distance = 2 * timing::hint_latency, longest_distance = 120;

void remove_padding(Ops& ops) {
  std::erase_if(ops, [](const Op& op) { return op.is_padding(); });
}

/// Whether an odd instruction put before `ops[at]` would issue beside an even one that is alone.
bool is_free_slot(const Ops& ops, std::size_t at) {
  return at > 0 && !ops[at - 1].odd() && !ops[at - 1].stalls() && !leads_pair(ops, at - 1);
}
void insert(Ops& ops, std::size_t at, const Op& op) {
  ops.insert(ops.begin() + static_cast<std::ptrdiff_t>(at), op);
}

/// The padding joins an instruction that issues alone, so it takes no time.
void pad(Block& block) {
  Ops padded;
  const auto align = [&] {
    if (padded.size() % 2 == 0) return;
    const Op& last = padded.back();
    last.odd() ? insert(padded, padded.size() - 1, Op::of(spu::nop(), last.origin))
               : padded.push_back(Op::of(spu::lnop(), last.origin));
  };
  remove_padding(block.ops);
  for (std::size_t at = 0; at < block.ops.size(); ++at) {
    if (leads_pair(block.ops, at)) align();
    padded.push_back(block.ops[at]);
  }
  align();
  block.ops = std::move(padded);
}

/// Fetch can wait for 16 cycles of dual issue, or for 48 of single issue.
void make_room_for_fetch(Block& block) {
  constexpr int patience = 48, paired_weight = 3;
  Ops ops;
  int waited = 0;
  for (std::size_t at = 0; at < block.ops.size(); ++at) {
    const bool is_pair = leads_pair(block.ops, at);
    const Op& last = block.ops[at + (is_pair ? 1 : 0)];
    const int weight = is_pair ? paired_weight : 1;
    waited = last.accesses() ? waited + weight : 0;
    if (waited > patience) {
      ops.push_back(Op::of(spu::hbrp(), last.origin));
      waited = weight;
    }
    if (is_pair) ops.push_back(block.ops[at++]);
    ops.push_back(last);
  }
  block.ops = std::move(ops);
}

class Hinter {
 public:
  explicit Hinter(Code& code)
      : blocks_(code.blocks),
        indices_(code.block_indices()),
        states_(blocks_.size()),
        is_target_(blocks_.size()),
        is_loop_head_(blocks_.size()) {
    for (int at = 0; at < std::ssize(blocks_); ++at) {
      if (const int to = destination(at); to != none)
        (to <= at ? is_loop_head_ : is_target_)[to] = true;
      for (const Op& op : blocks_[at].ops) {
        if (op.hinted != none && indices_[op.hinted] != none)
          states_[indices_[op.hinted]] = State::hinted;
      }
    }
  }

  void add_hints() {
    for (int at = 0; at < std::ssize(blocks_); ++at) {
      if (is_wanted(at) && goes_back(at)) hint_ahead_of_loop(at);
    }
    for (int at = 0; at < std::ssize(blocks_); ++at) {
      if (is_wanted(at)) place(at, at, 0);
    }
  }

  /// Call after padding.
  void guard_against_erratum() {
    std::vector<bool> needs(blocks_.size());
    bool has_indirect = false;
    for (int at = 0; at < std::ssize(blocks_); ++at) {
      if (states_[at] != State::hinted) continue;
      has_indirect |= destination(at) == none;
      if (destination(at) != none) needs[destination(at)] = true;
    }
    for (auto at = static_cast<int>(blocks_.size()); at-- > 0;) {
      const Op* before = at > 0 ? blocks_[at - 1].branch() : nullptr;
      const bool may_be_reached = has_indirect && before != nullptr && !before->is_conditional();
      if ((needs[at] || may_be_reached) && blocks_[at].is_open() && runs_straight(at))
        add_prefetches(blocks_[at]);
    }
  }

 private:
  enum class State : std::uint8_t {
    open,
    hinted,
    covered,  // the hint of a loop is in force
  };

  [[nodiscard]] int destination(int at) const {
    return blocks_[at].destination() != none ? indices_[blocks_[at].destination()] : none;
  }
  [[nodiscard]] bool goes_back(int at) const {
    return destination(at) != none && destination(at) <= at && !blocks_[at].branch()->calls();
  }

  [[nodiscard]] bool is_wanted(int at) const {
    const Block& block = blocks_[at];
    const Op* branch = block.branch();
    if (branch == nullptr || branch->has(isa::effect::ordered) || states_[at] != State::open ||
        (!branch->target && !block.is_open()))
      return false;
    // A loop round an atomic command seldom repeats.
    const bool retries = std::ranges::any_of(block.ops, [](const Op& op) {
      return op.is(spu::rdch) && op.operands[1] == spu::MFC_RdAtomicStat;
    });
    return block.is_likely || !branch->is_conditional() || (goes_back(at) && !retries);
  }

  void hint_ahead_of_loop(int last) {
    const int head = destination(last);
    int length = 0;
    for (int at = head; at <= last; ++at) {
      length += static_cast<int>(blocks_[at].ops.size());
      const Op* branch = blocks_[at].branch();
      if (length > longest_distance - timing::hint_distance || states_[at] != State::open ||
          (at < last && (blocks_[at].is_likely || (branch != nullptr && branch->calls()))))
        return;
    }
    // The block before may jump to the loop's test.
    if (head == 0 || states_[head - 1] == State::hinted) return;
    const Op* entry = blocks_[head - 1].branch();
    const int to = destination(head - 1);
    if (entry != nullptr && !entry->is_conditional() && (to < head || to > last)) return;
    if (!place(last, head - 1, length)) return;
    std::fill(states_.begin() + head - 1, states_.begin() + last, State::covered);
  }

  /// Looks back from the end of block `from`, after which come `between` more instructions.
  bool place(int hinted, int from, int between) {
    struct Choice {
      int cost;
      int block;
      std::size_t at;
    };
    const Op branch = blocks_[hinted].ops.back();
    const int pointer = branch.target ? none : branch.operands[branch.row->arity - 1];
    // Ahead of a loop, a hint that comes too late is lost for just one trip.
    Choice best{timing::branch_penalty + (from != hinted ? 2 : -2), none, 0};
    int distance = between - 1;
    for (int block = from; blocks_[block].is_open(); --block) {
      const Ops& ops = blocks_[block].ops;
      const bool ends = !ops.empty() && (ops.back().branches() || ops.back().stops());
      for (std::size_t at = ops.size(); distance < longest_distance; --at, ++distance) {
        const int delay = distance < timing::hint_distance
                              ? timing::branch_penalty
                              : std::max(0, (ample_distance - distance + 1) / 2);
        const int cost = delay + (is_free_slot(ops, at) ? 0 : 1);
        if (cost < best.cost && !(ends && at == ops.size())) best = {cost, block, at};
        if (at == 0) break;
        if (pointer != none && ops[at - 1].written() == pointer) distance = longest_distance;
      }
      if (block == 0 || best.cost == 0 || distance >= longest_distance || is_loop_head_[block] ||
          (is_target_[block] && best.block != none) || !is_passed(block - 1))
        break;
    }
    if (best.block == none) return false;
    Op hint = Op::of(branch.target ? spu::hbrr(0, 0) : spu::hbr(0, pointer), branch.origin);
    hint.target = branch.target;
    hint.hinted = blocks_[hinted].label;
    insert(blocks_[best.block].ops, best.at, hint);
    states_[hinted] = State::hinted;
    std::fill(states_.begin() + best.block, states_.begin() + from, State::covered);
    return true;
  }

  /// Whether the usual way goes on to the next block, with no hint in force.
  [[nodiscard]] bool is_passed(int at) const {
    const Op* branch = blocks_[at].branch();
    return states_[at] == State::open &&
           (branch == nullptr || (branch->is_conditional() && !is_wanted(at)));
  }

  [[nodiscard]] bool runs_straight(int at) const {
    std::size_t length = 0;
    for (; at < std::ssize(blocks_) && blocks_[at].kind != Block::Kind::data; ++at) {
      length += blocks_[at].ops.size() + (blocks_[at].is_open() ? 0 : 1);
      if (length >= timing::erratum_run) return true;
      const Op* branch = blocks_[at].branch();
      if (states_[at] == State::hinted || (branch != nullptr && !branch->is_conditional())) break;
    }
    return false;
  }

  static void add_prefetches(Block& block) {
    Ops& ops = block.ops;
    const Op prefetch = Op::of(spu::hbrp(), ops.empty() ? 0 : ops.front().origin);
    remove_padding(ops);
    std::size_t first = 0;
    for (const int within : timing::erratum_hbrp_within) {
      // Padding may double the distance.
      std::size_t at =
          std::min<std::size_t>(within / 2 - 1, std::max<std::size_t>(ops.size(), 1) - 1);
      while (at > first && !is_free_slot(ops, at)) --at;
      insert(ops, at, prefetch);
      first = at;
    }
    pad(block);
  }

  std::vector<Block>& blocks_;
  const std::vector<int> indices_;
  // By block
  std::vector<State> states_;  // of its branch
  std::vector<bool> is_target_;
  std::vector<bool> is_loop_head_;
};

}  // namespace

void add_hints(Code& code) {
  Hinter hinter(code);
  hinter.add_hints();
  for (Block& block : code.blocks) {
    if (!block.is_open()) continue;
    make_room_for_fetch(block);
    pad(block);
  }
  hinter.guard_against_erratum();
}

}  // namespace synth::optimizer

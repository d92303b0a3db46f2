//     brz c,1f          ceqi m,c,0; fsm m,m
//     a x,x,y     ->    a t,x,y
//  1:                   selb x,t,x,m
//
// Likewise with an else. A taken branch costs 18 cycles, so a few spare instructions are cheaper.
#include <utility>

#include "optimizer/passes.hpp"

namespace synth::optimizer {
namespace {

/// For both sides and their selects, as if each waited for the one before.
constexpr int most_cycles = 22;

class Converter {
 public:
  explicit Converter(Code& code) : code_(code), references_(code.labels) {
    for (const Block& block : code.blocks) {
      for (const Op& op : block.ops) {
        if (op.target && op.target->label != none) ++references_[op.target->label];
      }
    }
  }

  void run() {
    for (Block& block : code_.blocks) {
      while (convert(block, 1) || convert(block, 2)) {
      }
      if (std::exchange(has_converted_, false) && block.kind == Block::Kind::free &&
          references_[block.label] == 0) {
        done_.back().ops.insert(done_.back().ops.end(), block.ops.begin(), block.ops.end());
        done_.back().live_out = block.live_out;
        done_.back().is_likely = block.is_likely;
      } else {
        done_.push_back(std::move(block));
      }
    }
    code_.blocks = std::move(done_);
  }

 private:
  [[nodiscard]] bool may_always_run(const Op& op) const {
    const isa::Effects allowed = code_.keeps_float_flags ? 0 : isa::effect::floating;
    return !op.has(~allowed) && !op.stalls();
  }

  /// Returns where the side leaves the registers that it writes.
  static Renaming run_aside(std::span<const Op> side, Registers& free, Ops& to) {
    Renaming names;
    for (const Op& original : side) {
      Op op = original;
      op.rename_reads(names);
      const int reg = take(free);
      if (op.modifies()) to.push_back(Op::of(spu::lr(reg, op.operands[0]), op.origin));
      names[original.written()] = op.operands[0] = reg;
      to.push_back(op);
    }
    return names;
  }

  /// The last `count` blocks are the sides, if the one before them branches as it should.
  bool convert(const Block& join, int count) {
    if (std::ssize(done_) <= count) return false;
    Block& head = done_[done_.size() - count - 1];
    const Block& first = done_[done_.size() - count];
    const Block& last = done_.back();
    if (head.kind != Block::Kind::free || head.is_likely || head.branch() == nullptr ||
        !head.branch()->is_conditional() || references_[first.label] != 0 ||
        first.kind != Block::Kind::free || last.kind != Block::Kind::free ||
        head.destination() != (count == 1 ? join : last).label)
      return false;
    if (count == 2 && (first.destination() != join.label || !first.branch()->leaves() ||
                       references_[last.label] != 1))
      return false;
    const std::array sides{std::span(first.ops).first(first.ops.size() - (count - 1)),
                           count == 2 ? std::span(last.ops) : std::span<const Op>()};
    Registers written;
    int cycles = 0;
    for (const auto& side : sides) {
      for (const Op& op : side) {
        if (!may_always_run(op) || (cycles += op.latency()) > most_cycles) return false;
        written.set(op.written());
      }
    }
    const Registers selected = written & join.live_in;
    Registers free = code_.scratch & ~(head.live_out | written | join.live_in);
    if (cycles + 2 * selected.count() > most_cycles ||
        free.count() <= sides[0].size() + sides[1].size())
      return false;
    replace(head, sides, selected, free);
    head.live_out = join.live_in;
    --references_[join.label];
    done_.resize(done_.size() - count, {});
    return has_converted_ = true;
  }

  static void replace(Block& head, const std::array<std::span<const Op>, 2>& sides,
                      const Registers& selected, Registers free) {
    const Op branch = head.ops.back();
    head.ops.pop_back();
    if (selected.none()) return;
    const int is_zero = take(free);
    const bool halfword = branch.is(spu::brhz) || branch.is(spu::brhnz);
    for (const Instruction& step :
         {(halfword ? spu::ceqhi : spu::ceqi)(is_zero, branch.operands[0], 0),
          spu::fsm(is_zero, is_zero)})
      head.ops.push_back(Op::of(step, branch.origin));
    std::array names{run_aside(sides[0], free, head.ops), run_aside(sides[1], free, head.ops)};
    const int if_zero = branch.is(spu::brnz) || branch.is(spu::brhnz) ? 0 : 1;
    for (int reg = 0; reg < 128; ++reg) {
      if (!selected[reg]) continue;
      const auto from = [&](int side) { return names[side].try_emplace(reg, reg).first->second; };
      head.ops.push_back(
          Op::of(spu::selb(reg, from(1 - if_zero), from(if_zero), is_zero), branch.origin));
    }
  }

  Code& code_;
  std::vector<int> references_;  // by label
  std::vector<Block> done_;
  bool has_converted_ = false;
};

}  // namespace

void make_selects(Code& code) { Converter(code).run(); }

}  // namespace synth::optimizer

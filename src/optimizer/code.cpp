#include "optimizer/code.hpp"

#include <utility>

namespace synth::optimizer {

Op Op::of(std::uint32_t word, int origin) {
  Op op{.row = isa::decode(Isa::spu, word), .origin = origin};
  if (op.row != nullptr) op.operands = op.row->extract(word);
  op.other_bits = word ^ op.word();
  return op;
}

std::uint32_t Op::word() const {
  if (row == nullptr) return other_bits;
  std::uint32_t bits = row->encoding.bits;
  for (std::size_t i = 0; i < row->arity; ++i)
    bits = row->fields[i]->layout.insert(bits, operands[i]);
  return bits ^ other_bits;
}

std::vector<int> Code::block_indices() const {
  std::vector<int> indices(labels, none);
  for (int i = 0; i < std::ssize(blocks); ++i) indices[blocks[i].label] = i;
  return indices;
}

void find_liveness(Code& code) {
  const std::vector<int> indices = code.block_indices();
  std::vector<Registers> written(code.blocks.size());
  for (int i = 0; i < std::ssize(code.blocks); ++i) {
    Block& block = code.blocks[i];
    block.live_in = block.kind == Block::Kind::data ? code.kept : Registers();
    for (auto op = block.ops.rbegin(); op != block.ops.rend(); ++op) {
      if (op->written() != none) {
        block.live_in.reset(op->written());
        written[i].set(op->written());
      }
      op->each_read([&](int operand) { block.live_in.set(op->operands[operand]); });
      if (op->row == nullptr || op->stops()) block.live_in |= code.kept;
    }
  }
  std::map<int, std::vector<int>> returns;  // the blocks that each one goes to
  for (int i = 0; code.has_plain_calls && i < std::ssize(code.blocks); ++i) {
    if (code.blocks[i].branch() == nullptr || !code.blocks[i].branch()->calls()) continue;
    int last = indices[code.blocks[i].destination()];
    while (code.blocks[last].branch() == nullptr || code.blocks[last].destination() != none) ++last;
    returns[last].push_back(i + 1);
  }
  for (bool changed = true; std::exchange(changed, false);) {
    for (auto i = std::ssize(code.blocks) - 1; i-- > 0;) {
      Block& block = code.blocks[i];
      const Op* branch = block.branch();
      Registers live = !block.ops.empty() && block.ops.back().stops() ? code.kept : Registers();
      if (branch == nullptr || !branch->leaves()) live |= code.blocks[i + 1].live_in;
      if (const auto places = returns.find(static_cast<int>(i)); places != returns.end()) {
        for (const int place : places->second) live |= code.blocks[place].live_in;
      } else if (branch != nullptr) {
        live |= block.destination() != none ? code.blocks[indices[block.destination()]].live_in
                                            : code.named | code.kept;
      }
      block.live_out = live;
      live = (live & ~written[i]) | block.live_in;
      changed |= std::exchange(block.live_in, live) != live;
    }
  }
}

bool pairs(const Op& first, const Op& second) {
  bool waits = false;
  second.each_read([&](int operand) { waits |= second.operands[operand] == first.written(); });
  return !first.odd() && !first.stalls() && second.odd() && !waits;
}

int estimate(const Ops& ops, bool repeated) {
  timing::SpuPipeline pipeline;
  Causes account;
  timing::Cycle start = 0;
  for (int trip = 0; trip < (repeated ? 2 : 1); ++trip) {
    start = pipeline.now();
    for (std::size_t i = 0; i < ops.size(); ++i) {
      timing::SpuDemand demand(*ops[i].row, ops[i].word(), false);
      if (demand.kind == timing::SpuDemand::Kind::memory) demand.kind = {};  // hbrp will see to it
      // Padding will put each pair at an even address.
      pipeline.issue(demand, leads_pair(ops, i) ? 0 : 4, timing::SpuPipeline::not_taken, account);
    }
  }
  return static_cast<int>(pipeline.now() - start);
}

}  // namespace synth::optimizer

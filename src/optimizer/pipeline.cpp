// Software pipelining.      if there are too few trips, or two streams are too near: go to plain
//                           the first stages of the first trips
//   repeat: A; B     ->     repeat: B of one trip beside A of the next
//                           the last stages of the last trips; go on
//                    plain: repeat: A; B
#include <algorithm>
#include <numeric>

#include "optimizer/loop.hpp"
#include "optimizer/passes.hpp"

namespace synth::optimizer {
namespace {

/// The cycles of a trip's fuller pipe.
int least_interval(const Ops& ops) {
  const auto odd = std::ranges::count_if(ops, &Op::odd);
  const auto stalling = std::ranges::count_if(ops, &Op::stalls);
  return static_cast<int>(std::max(odd, std::ssize(ops) - odd - stalling) +
                          stalling * (1 + timing::double_stall));
}

/// Runs the loop's test ahead in spare registers, and branches if the pipeline cannot be used.
std::optional<Ops> make_guard(const Loop& loop, int stages, Registers free, int plain) {
  if (static_cast<int>(free.count()) <
      3 + std::ranges::count(loop.nodes, true, &Loop::Node::decides))
    return std::nullopt;
  const Op& branch = loop.nodes.back().op;
  Ops ops;
  const auto add = [&](std::initializer_list<Instruction> instructions) {
    for (const Instruction& each : instructions) ops.push_back(Op::of(each, branch.origin));
  };
  const int unfit = take(free);
  const int x = take(free);
  const int y = take(free);
  add({spu::il(unfit, 0)});
  for (const auto [first, second, bytes] : loop.gaps) {
    // The shift drops the bits that the local store ignores.
    add({spu::sf(x, first, second), spu::il(y, bytes), spu::a(x, x, y), spu::shli(x, x, 14),
         spu::ilhu(y, bytes / 2 + 1), spu::clgt(x, y, x), spu::or_(unfit, unfit, x)});
  }
  Renaming names;
  for (int trip = 1; trip < stages; ++trip) {
    for (const Loop::Node& node : loop.nodes) {
      if (!node.decides) continue;
      Op& op = ops.emplace_back(node.op);
      op.rename_reads(names);
      if (!names.contains(op.written())) names[op.written()] = take(free);
      op.operands[0] = names[op.written()];
    }
    const int test = names[branch.operands[0]];
    branch.is(spu::brz) ? add({spu::or_(unfit, unfit, test)})
                        : add({spu::ceqi(x, test, 0), spu::or_(unfit, unfit, x)});
  }
  add({spu::brnz(unfit, 0)});
  ops.back().target = {plain};
  return ops;
}

/// The prologue, the kernel and the epilogue: what runs when there are as many trips as stages.
std::array<Ops, 3> unfold(const Loop& loop, int interval, int stages, const Block& block) {
  std::vector<int> order(loop.nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int at) { return position(loop.nodes[at]) % (2 * interval); });
  // A value that comes into the loop is taken to be from the trip before the first.
  const auto copies_live_in = [&](int at) {
    if (!loop.nodes[at].is_copy) return false;
    while (loop.nodes[at].is_copy) at = loop.nodes[at].inputs[1].node;
    return loop.nodes[at].is_last && block.live_in[loop.nodes[at].op.written()];
  };
  std::array<Ops, 3> parts;
  std::vector<int> runs(loop.nodes.size());
  for (int pass = -1; pass < 2 * stages - 1; ++pass) {
    const int part = pass < stages - 1 ? 0 : pass == stages - 1 ? 1 : 2;
    for (const int at : order) {
      const Loop::Node& node = loop.nodes[at];
      const int trip = pass - node.time / interval;
      if (trip < (copies_live_in(at) ? -1 : 0) || trip >= stages ||
          (node.op.branches() && part != 1))
        continue;
      Op& op = parts[part].emplace_back(node.op);
      ++runs[at];
      if (const auto [mover, distance] = node.mover; mover != none)
        op.operands[1] += (trip + 1 - distance - runs[mover]) * loop.nodes[mover].op.operands[2];
    }
  }
  return parts;
}

/// Appends what takes the loop's place, if that is faster.
bool pipeline(Code& code, const Block& block, int next_label, std::vector<Block>& to) {
  const std::optional<Loop> loop = Loop::of(block);
  if (!loop) return false;
  Block plain = block;
  reorder(plain, code.scratch);
  const int plain_cycles = estimate(plain.ops, true);
  const int longest = plain_cycles - std::max(3, plain_cycles / 32);
  for (int interval = least_interval(block.ops); interval <= longest;
       interval += 1 + interval / 64) {
    Loop timed = *loop;
    if (!find_times(timed, interval) || !assign_registers(timed, interval, block, code.scratch))
      continue;
    const int stages = std::ranges::max(timed.nodes, {}, &Loop::Node::time).time / interval + 1;
    Block entry = code.new_block();
    std::optional<Ops> guard =
        make_guard(*loop, stages, code.scratch & ~block.live_in, entry.label);
    if (!guard) return false;
    auto [prologue, kernel, epilogue] = unfold(timed, interval, stages, block);
    epilogue.push_back(Op::of(spu::br(0), block.ops.back().origin));
    epilogue.back().target = {next_label};
    const auto add_loop = [&](Ops ops) {
      Block& own = to.emplace_back(code.new_block(std::move(ops)));
      own.kind = Block::Kind::ordered;
      own.ops.back().target = {own.label};
    };
    to.push_back({block.label, Block::Kind::free, std::move(*guard)});
    to.push_back(code.new_block(std::move(prologue)));
    add_loop(std::move(kernel));
    to.push_back(code.new_block(std::move(epilogue)));
    to.push_back(std::move(entry));
    add_loop(std::move(plain.ops));
    return true;
  }
  return false;
}

}  // namespace

void pipeline_loops(Code& code) {
  std::vector<Block> blocks;
  for (std::size_t at = 0; at < code.blocks.size(); ++at) {
    const bool is_last = at + 1 == code.blocks.size();
    if (is_last || !pipeline(code, code.blocks[at], code.blocks[at + 1].label, blocks))
      blocks.push_back(std::move(code.blocks[at]));
  }
  code.blocks = std::move(blocks);
}

}  // namespace synth::optimizer

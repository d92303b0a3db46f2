#include "codegen/registers.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "codegen/frame.hpp"
#include "synth/support/error.hpp"

namespace synth::codegen {
namespace {

using isa::Kind;

/// Volatile registers first, since the others must be saved.
std::array<std::vector<int>, 5> free_registers(const RawUsage& raw) {
  std::array<std::vector<int>, 5> banks;
  const auto offer = [&](Kind kind, int first, int last) {
    for (int reg = first; reg <= last; ++reg) {
      if (!raw.names(kind, reg)) banks[static_cast<int>(kind)].push_back(reg);
    }
  };
  offer(Kind::gpr, 3, 12);
  offer(Kind::gpr, 14, 31);
  offer(Kind::fpr, 0, 31);
  offer(Kind::vr, 0, 31);
  offer(Kind::spu, 3, 127);
  return banks;
}

std::optional<int> target_of(const Instruction& branch) {
  for (std::size_t i = 0; i < branch.row().arity; ++i) {
    if (branch.row().fields[i]->kind == Kind::label && branch.is_symbol(i))
      return branch.operand(i);
  }
  return std::nullopt;
}

/// Tells the Problem which blocks each call runs. A subroutine comes before its calls.
class CallGraph {
 public:
  void note(const Item& item, int block, regalloc::Problem& problem) {
    if (item.flow == Flow::entry) {
      open_ = &reached_[item.label];
      first_block_ = block;
    } else if (item.flow == Flow::exit) {
      std::exchange(open_, nullptr)->emplace(first_block_, block);
    } else if (item.flow == Flow::call) {
      const auto& callees = reached_.at(target_of(item.instruction.value()).value());
      for (const auto& [first, last] : callees) problem.add_call(block + 1, first, last);
      if (open_ != nullptr) open_->insert(callees.begin(), callees.end());
    }
  }

 private:
  std::map<int, std::set<std::pair<int, int>>> reached_;  // by entry label
  std::set<std::pair<int, int>>* open_ = nullptr;
  int first_block_ = 0;
};

/// A raw branch is taken to fall through too. An indirect one goes by way of a last, empty block to
/// every place that it might reach.
regalloc::Problem describe(const MachineCode& code) {
  regalloc::Problem problem;
  for (const regalloc::Variable& variable : code.registers) problem.add_variable(variable);
  std::vector<int> label_blocks(code.labels, -1);
  std::vector<std::pair<int, std::optional<int>>> jumps;
  CallGraph calls;
  int block = problem.begin_block(1);
  bool after_branch = false;
  bool falls_through = true;
  for (const Item& item : code.items) {
    if (after_branch || item.label >= 0) {
      if (falls_through) problem.add_edge(block, block + 1);
      block = problem.begin_block(std::pow(8.0F, static_cast<float>(std::min(item.depth, 6))));
    }
    if (item.label >= 0) label_blocks[item.label] = block;
    problem.next_step();
    each_symbol(item, [&](std::size_t i, const isa::Field& field) {
      if (field.reads()) problem.use(item.instruction->operand(i));
      if (field.writes()) problem.define(item.instruction->operand(i));
    });
    if (item.is_move)
      problem.prefer_same(item.instruction->operand(0), item.instruction->operand(1));
    calls.note(item, block, problem);
    after_branch = item.branches();
    falls_through = item.flow != Flow::jump && item.flow != Flow::exit;
    if (after_branch && item.flow != Flow::exit)
      jumps.emplace_back(block, target_of(*item.instruction));
  }
  const int anywhere = problem.begin_block(1);
  for (const auto& [from, label] : jumps)
    problem.add_edge(from, label ? label_blocks[*label] : anywhere);
  if (std::ranges::any_of(jumps, [](const auto& jump) { return !jump.second; })) {
    for (int to = 1; to < anywhere; ++to) problem.add_edge(anywhere, to);
  }
  return problem;
}

bool spills_at_depth(const MachineCode& code, const regalloc::Solution& solution) {
  const int deepest = std::ranges::max(code.items, {}, &Item::depth).depth;
  bool spills = false;
  for (const Item& item : code.items) {
    each_symbol(item, [&](std::size_t i, const isa::Field& /*field*/) {
      spills |= item.depth == deepest && solution.locations[item.instruction->operand(i)].slot >= 0;
    });
  }
  return spills;
}

/// Gives each use and definition of a spilled register a short-lived one of its own.
void add_spill_code(MachineCode& code, const regalloc::Solution& solution) {
  const int first_offset = code.spill_size;
  code.spill_size += 16 * solution.slots;
  std::vector<Item> items;
  const auto temporary = [&](Kind kind) {
    return code.new_register({static_cast<int>(kind), -1, false});
  };
  for (Item item : code.items) {
    std::vector<Item> after;
    std::map<int, Reg> stand_ins;
    each_symbol(item, [&](std::size_t i, const isa::Field& field) {
      const int symbol = item.instruction->operand(i);
      const int slot = solution.locations[symbol].slot;
      if (slot < 0) return;
      const Reg stand_in = stand_ins.try_emplace(symbol, temporary(field.kind)).first->second;
      item.instruction->rename(i, static_cast<int>(stand_in.value));
      const auto access = [&](bool store, std::vector<Item>& to) {
        const Reg index = temporary(code.isa == Isa::spu ? Kind::spu : Kind::gpr);
        for (const Instruction& step :
             spill_access(code, store, stand_in, first_offset + 16 * slot, index)) {
          to.push_back({.instruction = step,
                        .where = item.where,
                        .depth = item.depth,
                        .space = kernel::spill_space});
        }
      };
      if (field.reads()) access(false, items);
      if (field.writes()) access(true, after);
    });
    items.push_back(item);
    items.insert(items.end(), after.begin(), after.end());
  }
  code.items = std::move(items);
}

}  // namespace

RawUsage assign_registers(MachineCode& code, const RawUsage& raw) {
  RawUsage written = raw;
  if (code.registers.empty()) return written;
  auto banks = free_registers(raw);
  // The optimiser needs a few registers to overlap instructions. It gets them unless the deepest
  // loops would pay for that.
  constexpr std::size_t for_optimizer = 12;
  std::vector<int>& spu = banks[static_cast<int>(Kind::spu)];
  spu.resize(spu.size() - (spu.size() > 8 * for_optimizer ? for_optimizer : 0));
  regalloc::Solution solution = describe(code).solve(banks);
  if (code.isa == Isa::spu && solution.slots > 0 && spills_at_depth(code, solution))
    solution = describe(code).solve(banks = free_registers(raw));
  for (; solution.slots > 0; solution = describe(code).solve(banks)) {
    if (solution.failed) {
      throw SynthesisError(
          "raw instructions name so many registers and variables that generated code has too few "
          "left");
    }
    add_spill_code(code, solution);
  }
  for (Item& item : code.items) {
    each_symbol(item, [&](std::size_t i, const isa::Field& field) {
      const int reg = solution.locations[item.instruction->operand(i)].reg;
      item.instruction->resolve(i, reg);
      written.add(field.kind, reg, field.writes());
    });
  }
  std::erase_if(code.items, [](const Item& item) {
    return item.is_move && item.instruction->operand(0) == item.instruction->operand(1);
  });
  return written;
}

}  // namespace synth::codegen

// Machine instructions whose registers and labels may still be symbols.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "isa/table.hpp"
#include "kernel/tree.hpp"
#include "regalloc/allocator.hpp"

namespace synth::codegen {

/// A register: a symbol, or a physical one.
using Reg = isa::Operand;

/// Whether it suits a signed 16-bit immediate.
constexpr bool fits_16(std::int64_t number) { return number == static_cast<std::int16_t>(number); }

/// What an Item does to the flow of control, where its table row cannot tell.
enum class Flow : std::uint8_t {
  plain,
  jump,   // never goes on to the next item
  entry,  // the label of a subroutine
  call,
  exit,  // the last instruction of a subroutine
};

/// An instruction, the place of a label, or a run of raw words.
struct Item {
  std::optional<Instruction> instruction;
  int label = -1;
  int guard = -1;  // the message of a trap or halt that compares operands 1 and 2
  kernel::Raw run{};
  Where where{};
  int depth = 0;         // of loops around it
  bool raw = false;      // written by the user
  bool is_move = false;  // operand 0 = operand 1
  Flow flow = Flow::plain;
  kernel::Space space = 0;
  bool pipelines = true;  // for the branch that closes a loop
  int subroutine = -1;    // for an entry

  [[nodiscard]] int size() const { return instruction ? 4 : 4 * run.count; }
  [[nodiscard]] bool branches() const {
    return instruction && (instruction->row().base().effects & isa::effect::branches) != 0;
  }
};

/// Calls `visit(operand, field)` for each register symbol.
void each_symbol(const Item& item, auto visit) {
  if (!item.instruction) return;
  const isa::Row& row = item.instruction->row();
  for (std::size_t i = 0; i < row.arity; ++i) {
    if (item.instruction->is_symbol(i) && isa::is_register(row.fields[i]->kind))
      visit(i, *row.fields[i]);
  }
}

using kernel::RawUsage;

struct MachineCode {
  Isa isa;
  isa::Owner owner;
  std::vector<Item> items{};
  /// Those of each overlay, once they have been taken out.
  std::vector<std::vector<Item>> segments{};
  /// By symbol. The bank is the register's Kind, and the tree's variables come first.
  std::vector<regalloc::Variable> registers{};
  int labels = 0;
  /// Quadwords to place after the code, with their labels.
  std::map<kernel::Bytes, int> pool{};
  /// The bytes in use for scratch and spills: above the header of the PPE's frame, or below
  /// `spill_top` in the local store.
  int spill_size = 0;
  int spill_top = 0;

  Reg new_register(regalloc::Variable variable) {
    registers.push_back(variable);
    return symbol(static_cast<int>(registers.size()) - 1);
  }
  [[nodiscard]] Reg symbol(int id) const {
    return {static_cast<isa::Kind>(registers[id].bank), owner, id};
  }
  Label new_label() { return {owner, labels++}; }
};

}  // namespace synth::codegen

// Machine instructions whose registers and labels may still be symbols.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "kernel/tree.hpp"
#include "regalloc/allocator.hpp"

namespace synth::codegen {

/// A register: a symbol, or a physical one.
using Reg = isa::Operand;

/// An instruction, or the place of a label.
struct Item {
  std::optional<Instruction> instruction;
  int label = -1;
  Where where{};
  int depth = 0;                 // of loops around it
  bool raw = false;              // written by the user
  bool is_move = false;          // operand 0 = operand 1
  bool in_caller_frame = false;  // operand 1 is an offset that the frame's size is added to
};

/// Which physical registers of each kind are meant.
using RegisterSet = std::array<std::array<bool, 128>, 5>;

struct MachineCode {
  Isa isa;
  isa::Owner owner;
  std::vector<Item> items{};
  /// By symbol. The bank is the register's Kind, and the tree's variables come first.
  std::vector<regalloc::Variable> registers{};
  int labels = 0;
  /// Quadwords to place after the code, with their labels.
  std::map<kernel::Bytes, int> pool{};
  /// Bytes of the frame in use above its header.
  int frame_size = 0;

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

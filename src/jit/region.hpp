// The piece of guest code that is translated as one: all that direct branches reach from an entry.
#pragma once

#include <span>
#include <vector>

#include "jit/ir_machine.hpp"

namespace synth::jit {

struct Text {
  Isa isa;
  u64 base;
  std::span<const u32> words;

  [[nodiscard]] bool contains(u64 address) const { return address - base < words.size_bytes(); }
  [[nodiscard]] u32 at(u64 address) const { return words[(address - base) / 4]; }
};

struct Region {
  /// A basic block.
  struct Node {
    u64 address = 0;
    int length = 0;
    int taken = -1;  // the node a direct branch goes to, if it is in the region
    int next = -1;
    bool goes_away = false;  // by a call, or by an indirect branch that is no return
    std::vector<int> predecessors;
    SlotSet reads;
    SlotSet writes;
    int depth = 0;  // how many loops it is in
    int loop = -1;  // the head of its loop, if that is innermost and worth preparing for

    // For the head of a loop
    bool is_head = false;
    int loop_length = 0;
    SlotSet loop_reads;
    SlotSet loop_writes;

    [[nodiscard]] u64 end() const { return address + 4 * static_cast<u64>(length); }
  };

  Region(const Text& text, Mode mode, u64 entry);

  /// In reverse postorder: only the edges that close a loop lead to an earlier node.
  std::vector<Node> nodes;
  int length = 0;
  FloatUse float_use;
};

/// Translates a node's instructions, and returns the outcome of the last.
IrMachine::Outcome translate_node(IrMachine& m, const Text& text, const Region::Node& node);

}  // namespace synth::jit

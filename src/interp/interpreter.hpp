// The portable engine: runs instructions that were decoded ahead of time.
#pragma once

#include <span>
#include <vector>

#include "machine/core.hpp"

namespace synth::interp {

enum class Flow : u8 { next, branched, paused };

struct Decoded {
  /// Runs the rest of the block, and sets the core's pc. Returns the address of the block's last
  /// instruction, plus the Flow out of it.
  using Handler = u32 (*)(machine::Core& core, const Decoded* instruction);

  Handler handler;
  Handler then;  // for the next instruction
  std::array<s32, isa::max_operands> operands;
  u32 address;
};

/// The decoded text of a program. Any number of cores may run it at once. The host must round as
/// their singles do.
class Interpreter {
 public:
  Interpreter(Isa isa, u64 base, std::span<const u32> words);

  void replace(u64 address, u32 word);

  /// Runs from the core's pc through the next taken branch, or until the core needs attention.
  /// Returns whether it branched. On a Trap the pc is that of the instruction at fault.
  bool run_block(machine::Core& core) const;
  /// Runs block after block, while the core stays in the text and needs no attention.
  void run_on(machine::Core& core) const;
  /// These run one instruction, and return whether it branched. The second takes it to be at the
  /// pc.
  bool step(machine::Core& core) const;
  static bool run_word(machine::Core& core, u32 word);

 private:
  void link(std::size_t index);

  Isa isa_;
  u64 base_;
  std::vector<Decoded> decoded_;
};

}  // namespace synth::interp

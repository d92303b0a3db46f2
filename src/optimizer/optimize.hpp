// Makes SPU code faster on the hardware, with the same results.
#pragma once

#include <bitset>

#include "object/program.hpp"

namespace synth::optimizer {

/// What a code generator knows of its program beyond the words.
struct Notes {
  /// By word. Loads and stores in different spaces never meet, and 0 may be any.
  std::vector<std::uint8_t> spaces;
  /// By word: those that stay as they are, next to each other.
  std::vector<bool> pinned;
  /// The only registers that matter once it has stopped.
  std::bitset<128> results;
  /// Those that raw instructions name.
  std::bitset<128> reserved;
};

/// Without notes, every register that the program names has the same value at each stop. Throws
/// SynthesisError if the code cannot be moved, or has no room to grow.
object::Program optimize(const object::Program& program, const Notes* notes = nullptr);

}  // namespace synth::optimizer

// Makes SPU code faster on the hardware, with the same results.
#pragma once

#include <bitset>

#include "object/program.hpp"
#include "synth/support/error.hpp"

namespace synth::optimizer {

/// What a code generator knows of its program beyond the words.
struct Notes {
  struct Word {
    std::uint8_t space = 0;  // loads and stores in different spaces never meet, and 0 may be any
    bool is_pinned = false;  // it stays as it is, next to its neighbours
    bool pipelines = true;   // for the branch that closes a loop
  };

  std::vector<Word> words;
  /// The only registers that matter once it has stopped.
  std::bitset<128> results;
  /// Those that raw instructions name.
  std::bitset<128> reserved;
};

/// The code cannot be moved, or has no room to grow.
struct Refusal : SynthesisError {
  using SynthesisError::SynthesisError;
};

/// Without notes, every register that the program names has the same value at each stop.
object::Program optimize(const object::Program& program, const Notes* notes = nullptr);

}  // namespace synth::optimizer

// The JIT engine: translates a program's text region by region, as cores reach it.
#pragma once

#include <atomic>
#include <map>
#include <span>
#include <vector>

#include "jit/executable.hpp"
#include "jit/ladder.hpp"
#include "machine/core.hpp"
#include "support/fork.hpp"

namespace synth::jit {

bool available();

/// The translations of one text. Any number of cores may run them at once.
class Jit {
 public:
  /// `words` must outlive the Jit.
  Jit(Isa isa, u64 base, std::span<const u32> words);

  /// Runs from the core's pc, which is in the text. Returns true if the next instruction needs the
  /// interpreter: it is irregular, or it may fault.
  bool run(machine::Core& core);

  /// Call after changing a word, while no core runs.
  void forget(u64 address);

 private:
  using Entry = std::atomic<const void*>;

  /// For the core's pc. `rung` is -1 for the first translation there.
  const void* compile(const machine::Core& core, int rung);

  Isa isa_;
  u64 base_;
  std::span<const u32> words_;
  bool has_scalar_floats_;

  ForkSafeMutex mutex_;
  std::array<std::vector<Entry>, 4> tables_;  // by Mode, made on first use
  std::array<std::atomic<Entry*>, 4> published_{};
  std::map<const Entry*, std::array<Entry, ladder::rungs>> ladders_;  // by the entry of a loop
  std::vector<std::pair<Entry*, Executable>> regions_;
  std::vector<bool> translated_;  // by word
};

}  // namespace synth::jit

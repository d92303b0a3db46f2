// One thread of the PPE.
#pragma once

#include "machine/core.hpp"

namespace synth::machine {

class Ppe final : public Core {
 public:
  /// The link register at entry. Nothing is mapped there, and a branch to it ends the thread.
  static constexpr u64 return_address = 0xFFF0;

  explicit Ppe(Memory& memory) : Core(Isa::ppc, memory) {
    state[slot::lr] = return_address;
    state[slot::non_java] = 1;
  }

  [[nodiscard]] Storage& code() override { return memory.low(); }
};

}  // namespace synth::machine

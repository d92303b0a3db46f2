// The clock that the PPE's time base counts.
#pragma once

#include <chrono>

#include "machine/quadword.hpp"

namespace synth::machine {

/// Host time in a PS3's ticks of 79.8 MHz.
inline u64 time_base() {
  using Ticks = std::chrono::duration<s64, std::ratio<1, 79'800'000>>;
  return std::chrono::duration_cast<Ticks>(std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

}  // namespace synth::machine

// The clock that the PPE's time base counts.
#pragma once

#include <chrono>

#include "machine/quadword.hpp"

namespace synth::machine {

/// A PS3's.
using Ticks = std::chrono::duration<s64, std::ratio<1, 79'800'000>>;

/// Host time.
inline u64 time_base() {
  // In whole numbers, the conversion would overflow after some months.
  const std::chrono::duration<long double, std::nano> now =
      std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<Ticks>(now).count();
}

}  // namespace synth::machine

// The clock that the PPE's time base counts.
#pragma once

#include <chrono>

#include "machine/quadword.hpp"

namespace synth::machine {

/// A PS3's.
using Ticks = std::chrono::duration<s64, std::ratio<1, 79'800'000>>;

/// Under the cycle model, at 3.2 GHz.
using TicksPerCycle = std::ratio_divide<std::ratio<1, 3'200'000'000>, Ticks::period>;
constexpr u64 ticks_at(u64 cycle) { return cycle * TicksPerCycle::num / TicksPerCycle::den; }
constexpr u64 first_cycle_of(u64 tick) {
  return (tick * TicksPerCycle::den + TicksPerCycle::num - 1) / TicksPerCycle::num;
}

inline u64 host_time_base() {
  // In whole numbers, the conversion would overflow after some months.
  const std::chrono::duration<long double, std::nano> now =
      std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<Ticks>(now).count();
}

}  // namespace synth::machine

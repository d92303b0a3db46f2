// What the cycles of a modelled Cell are spent on.
#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <string_view>

namespace synth {

/// Every cycle has exactly one.
enum class Cause : std::uint8_t {
  single_issue,
  dual_issue,
  dependency,        // an operand is not ready
  double_precision,  // the SPU's stall after such an instruction
  busy_unit,         // the PPE's multiplier, divider or microcode
  branch_miss,
  hint_wait,    // a branch waits for its hint
  fetch,        // loads and stores have kept instruction fetch from the local store
  local_store,  // DMA has the port
  cache_miss,   // on the PPE
  dma_wait,
  channel_wait,  // for mail, a signal or an event
  barrier,       // for the other workers
  idle,          // the worker has ended, or has not started
};

inline constexpr std::array<std::string_view, 14> cause_names{
    "single_issue", "dual_issue", "dependency",  "double_precision", "busy_unit", "branch_miss",
    "hint_wait",    "fetch",      "local_store", "cache_miss",       "dma_wait",  "channel_wait",
    "barrier",      "idle"};

/// Cycles, by cause.
struct Causes {
  std::array<std::uint64_t, cause_names.size()> cycles{};

  std::uint64_t& operator[](Cause cause) { return cycles[static_cast<std::size_t>(cause)]; }
  std::uint64_t operator[](Cause cause) const { return cycles[static_cast<std::size_t>(cause)]; }
  Causes& operator+=(const Causes& more) {
    for (std::size_t i = 0; i < cycles.size(); ++i) cycles[i] += more.cycles[i];
    return *this;
  }
  bool operator==(const Causes&) const = default;

  [[nodiscard]] std::uint64_t total() const {
    return std::accumulate(cycles.begin(), cycles.end(), std::uint64_t{0});
  }
  /// Those in which nothing issues.
  [[nodiscard]] std::uint64_t stalls() const {
    return total() - (*this)[Cause::single_issue] - (*this)[Cause::dual_issue];
  }
};

/// Cycles in a second.
inline constexpr double clock_rate = 3.2e9;

}  // namespace synth

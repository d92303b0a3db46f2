// An SPU's 32-bit counter, which falls as the time base rises.
#pragma once

#include <optional>

#include "machine/core.hpp"

namespace synth::machine {

class Decrementer {
 public:
  explicit Decrementer(const Core& spu) : spu_(spu) {}

  void start(u32 value) { wraps_at_ = spu_.time_base() + value + 1; }
  void stop() {
    stopped_at_ = read();
    wraps_at_.reset();
  }
  [[nodiscard]] u32 read() const {
    return wraps_at_ ? static_cast<u32>(*wraps_at_ - 1 - spu_.time_base()) : stopped_at_;
  }

  /// The time base at which it next goes below 0, if it runs.
  [[nodiscard]] std::optional<u64> wraps_at() const { return wraps_at_; }
  /// Whether it has gone below 0 since the last call.
  bool take_wrap() {
    const u64 now = wraps_at_ ? spu_.time_base() : 0;
    if (!wraps_at_ || now < *wraps_at_) return false;
    *wraps_at_ += (((now - *wraps_at_) >> 32) + 1) << 32;
    return true;
  }

 private:
  const Core& spu_;
  std::optional<u64> wraps_at_;
  u32 stopped_at_ = 0;
};

}  // namespace synth::machine

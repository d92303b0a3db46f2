// The limits of one wait: a time-out, and a function to call now and then.
#pragma once

#include <chrono>
#include <functional>

#include "synth/runtime/thread.hpp"

namespace synth::runtime {

class Patience {
 public:
  using Clock = std::chrono::steady_clock;

  Patience(Timeout timeout, const std::function<void()>& poll);

  [[nodiscard]] bool unlimited() const { return !timeout_; }
  /// When `check` is next due.
  [[nodiscard]] Clock::time_point due() const { return std::min(deadline_, next_poll_); }
  /// Throws TimeoutError, or what the poll function throws.
  void check();

 private:
  Timeout timeout_;
  const std::function<void()>& poll_;
  Clock::time_point next_poll_{};  // set by the first check, so that a short run reads no clock
  Clock::time_point deadline_ = Clock::time_point::max();
};

}  // namespace synth::runtime

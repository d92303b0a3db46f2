#include "runtime/patience.hpp"

#include <fmt/core.h>

namespace synth::runtime {
namespace {

constexpr std::chrono::milliseconds poll_interval{20};

}  // namespace

Patience::Patience(Timeout timeout, const std::function<void()>& poll)
    : timeout_(timeout), poll_(poll) {
  if (!timeout) return;
  if (!(timeout->count() >= 0))
    throw ValueError(
        fmt::format("the timeout is {}; it must be 0 or more seconds", timeout->count()));
  constexpr std::chrono::years forever{100};
  if (*timeout < forever)
    deadline_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(*timeout);
}

void Patience::check() {
  const Clock::time_point now = Clock::now();
  if (timeout_ && now >= deadline_)
    throw TimeoutError(fmt::format("timed out after {} s", timeout_->count()));
  if (next_poll_ == Clock::time_point{}) next_poll_ = now + poll_interval;
  if (now < next_poll_) return;
  poll_();
  next_poll_ = Clock::now() + poll_interval;
}

}  // namespace synth::runtime

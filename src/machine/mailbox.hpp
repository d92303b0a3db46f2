// A short queue of words between an SPU and the outside.
#pragma once

#include <algorithm>
#include <mutex>
#include <optional>

#include "machine/quadword.hpp"

namespace synth::machine {

class Mailbox {
 public:
  explicit Mailbox(unsigned depth) : depth_(depth) {}

  /// False if the box is full.
  bool push(u32 value) {
    const std::lock_guard lock(mutex_);
    if (count_ == depth_) return false;
    entries_[count_++] = value;
    return true;
  }

  std::optional<u32> pop() {
    const std::lock_guard lock(mutex_);
    if (count_ == 0) return std::nullopt;
    const u32 value = entries_.front();
    std::shift_left(entries_.begin(), entries_.end(), 1);
    --count_;
    return value;
  }

  [[nodiscard]] unsigned count() const {
    const std::lock_guard lock(mutex_);
    return count_;
  }
  [[nodiscard]] unsigned room() const { return depth_ - count(); }

 private:
  mutable std::mutex mutex_;
  std::array<u32, 4> entries_{};
  unsigned count_ = 0;
  const unsigned depth_;
};

}  // namespace synth::machine

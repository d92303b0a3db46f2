// Locks that a forked child can go on using.
#pragma once

#include <functional>
#include <mutex>

namespace synth {

/// fork() holds it, so the child gets it unlocked, and what it guards in one piece.
class ForkSafeMutex : public std::mutex {
 public:
  /// `in_child` runs after a fork, under this lock and all others of its kind.
  explicit ForkSafeMutex(std::function<void()> in_child = {});
  ForkSafeMutex(const ForkSafeMutex&) = delete;
  ForkSafeMutex& operator=(const ForkSafeMutex&) = delete;
  ~ForkSafeMutex();

 private:
  friend class ForkHandlers;
  std::function<void()> in_child_;
};

}  // namespace synth

// Runs tasks in time slices on a small pool of host threads. A task that blocks gives its thread
// back, so eight SPUs run well on two cores.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "runtime/job.hpp"
#include "synth/runtime/thread.hpp"

namespace synth::runtime {

/// The limits of one wait: a time-out, and a function to call now and then.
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
  Clock::time_point next_poll_;
  Clock::time_point deadline_ = Clock::time_point::max();
};

class Scheduler {
 public:
  explicit Scheduler(int threads) : threads_(threads) {}
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  /// Every job must have ended.
  ~Scheduler();

  [[nodiscard]] int threads() const { return threads_; }

  /// With `helped`, the caller is about to wait, and will run tasks too.
  void start(Job& job, bool helped);
  /// Waits until `ready`, which is called under the lock, and runs the job's tasks meanwhile.
  void wait(Job& job, Patience& patience, const std::function<bool()>& ready);
  /// Call after supplying what a task may be blocked on.
  void wake(Task& task);

  // These return once the task is off its thread.
  void suspend(Task& task, bool suspended);
  void cancel(Task& task);
  void cancel(Job& job);

  /// Reads the tasks' fields under the lock.
  auto inspect(auto read) {
    const std::lock_guard lock(mutex_);
    return read();
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  void work();
  void run(Task& task, Lock& lock);
  /// Moves a task that is not running to the phase that its state calls for.
  void place(Task& task);
  void call_workers(std::size_t wanted);

  const int threads_;
  std::mutex mutex_;
  std::condition_variable work_;     // for the pool
  std::condition_variable changed_;  // for everyone else
  std::deque<Task*> ready_;
  int running_ = 0;
  bool closing_ = false;
  std::vector<std::thread> pool_;
};

}  // namespace synth::runtime

// Runs tasks in time slices on a small pool of host threads. A task that blocks gives its thread
// back, so eight SPUs run well on two cores.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <thread>

#include "runtime/job.hpp"
#include "runtime/patience.hpp"
#include "support/fork.hpp"

namespace synth::runtime {

class Scheduler {
 public:
  /// Without a pool, tasks run only on the threads that wait for them.
  Scheduler(int threads, bool has_pool) : threads_(threads), has_pool_(has_pool) {}
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  /// Every job must have ended.
  ~Scheduler();

  [[nodiscard]] int threads() const { return threads_; }

  /// The caller of a job that is not async is about to wait, and will run tasks too.
  void start(Job& job);
  /// Waits until `ready`, which is called under the lock, and runs tasks meanwhile.
  void wait(Job& job, Patience& patience, const std::function<bool()>& ready);
  /// Call before polling a job: without a pool, it gives one task a time slice.
  void nudge(Job& job);

  /// Calls `action` under the lock, and then lets the job's tasks act on what it has done.
  void change(Job& job, const std::function<void()>& action);
  /// The same, while none of them is on a host thread.
  void pause(Job& job, const std::function<void()>& action);
  /// Call under the lock, after changing something that the tasks must act on.
  void review(Job& job);
  /// Ends every task.
  void cancel(Job& job);

  /// Reads the tasks' fields under the lock.
  auto inspect(auto read) {
    const std::lock_guard<std::mutex> lock(mutex_);
    return read();
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  void work();
  /// The next task for a thread that waits for the job, if there is one and room for it.
  Task* choose(const Job& job);
  void run(Task& task, Lock& lock);
  /// Moves a task that is not running to the phase that its state calls for.
  void place(Task& task);
  void note_activity(Job& job);
  /// Looks at the tasks whose wait can end unannounced, and returns when to look again.
  Patience::Clock::time_point ring_alarms();
  /// For the ready tasks, but for those that the caller will take.
  void call_workers(std::size_t taken = 0);
  void add_worker();
  void abandon_jobs();

  const int threads_;
  const bool has_pool_;
  std::condition_variable work_;     // for the pool
  std::condition_variable changed_;  // for everyone else
  std::deque<Task*> ready_;
  std::vector<Task*> alarms_;
  std::vector<Job*> active_;
  int running_ = 0;
  std::size_t idle_workers_ = 0;
  bool closing_ = false;
  std::vector<std::thread> pool_;
  ForkSafeMutex mutex_{[this] { abandon_jobs(); }};
};

}  // namespace synth::runtime

#include "runtime/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace synth::runtime {
namespace {

using Phase = Task::Phase;

constexpr std::chrono::milliseconds poll_interval{20};

}  // namespace

Patience::Patience(Timeout timeout, const std::function<void()>& poll)
    : timeout_(timeout), poll_(poll), next_poll_(Clock::now() + poll_interval) {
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
  if (now < next_poll_) return;
  poll_();
  next_poll_ = Clock::now() + poll_interval;
}

Scheduler::~Scheduler() {
  inspect([&] { return closing_ = true; });
  work_.notify_all();
  for (std::thread& thread : pool_) thread.join();
}

void Scheduler::call_workers(std::size_t wanted) {
  wanted = std::min<std::size_t>(wanted, threads_ - running_);
  while (pool_.size() < std::min<std::size_t>(threads_, wanted + running_) && wanted > 0)
    pool_.emplace_back([this] { work(); });
  for (std::size_t i = 0; i < wanted; ++i) work_.notify_one();
}

void Scheduler::place(Task& task) {
  if (task.phase == Phase::running || task.done()) return;
  if (task.phase == Phase::ready) std::erase(ready_, &task);
  task.phase = Phase::parked;
  if (task.cancelled || task.core().status == machine::Status::stopped) {
    task.phase = Phase::done;
    if (std::ranges::all_of(task.job.tasks, &Task::done)) task.job.finish();
  } else if (!task.suspended && !task.stuck()) {
    task.phase = Phase::ready;
    ready_.push_back(&task);
  }
}

void Scheduler::run(Task& task, Lock& lock) {
  std::erase(ready_, &task);
  task.phase = Phase::running;
  ++running_;
  lock.unlock();
  std::exception_ptr error = task.job.run_slice(task);
  lock.lock();
  --running_;
  task.phase = Phase::parked;
  if (error) {
    if (!task.job.error) task.job.error = std::move(error);
    for (Task& peer : task.job.tasks) {
      peer.cancelled = true;
      place(peer);
    }
  }
  place(task);
  changed_.notify_all();
}

void Scheduler::work() {
  Lock lock(mutex_);
  while (true) {
    work_.wait(lock, [&] { return closing_ || (!ready_.empty() && running_ < threads_); });
    if (closing_) return;
    run(*ready_.front(), lock);
  }
}

void Scheduler::start(Job& job, bool helped) {
  const Lock lock(mutex_);
  // Threads first: if one cannot be made, no task has been queued.
  call_workers(std::min<std::size_t>(job.tasks.size(), threads_) - (helped ? 1 : 0));
  for (Task& task : job.tasks) place(task);
}

void Scheduler::wait(Job& job, Patience& patience, const std::function<bool()>& ready) {
  Lock lock(mutex_);
  // Whichever way the caller leaves, the pool takes over the work that it would have done.
  const auto hand_over = [&] { call_workers(ready_.size()); };
  while (!ready()) {
    const auto own = std::ranges::find(ready_, &job, [](const Task* task) { return &task->job; });
    if (own != ready_.end() && running_ < threads_) {
      run(**own, lock);
    } else {
      hand_over();
      changed_.wait_until(lock, patience.due());
    }
    if (Patience::Clock::now() < patience.due()) continue;
    if (ready()) break;
    hand_over();
    lock.unlock();
    patience.check();
    lock.lock();
  }
  hand_over();
}

void Scheduler::wake(Task& task) {
  const Lock lock(mutex_);
  place(task);
  call_workers(ready_.size());
  changed_.notify_all();
}

void Scheduler::suspend(Task& task, bool suspended) {
  Lock lock(mutex_);
  task.suspended = suspended;
  place(task);
  call_workers(ready_.size());
  changed_.notify_all();
  changed_.wait(lock, [&] { return !task.suspended || task.phase != Phase::running; });
}

void Scheduler::cancel(Task& task) {
  Lock lock(mutex_);
  task.cancelled = true;
  place(task);
  changed_.notify_all();
  changed_.wait(lock, [&] { return task.done(); });
}

void Scheduler::cancel(Job& job) {
  Lock lock(mutex_);
  for (Task& task : job.tasks) {
    task.cancelled = true;
    place(task);
  }
  changed_.wait(lock, [&] { return std::ranges::all_of(job.tasks, &Task::done); });
}

}  // namespace synth::runtime

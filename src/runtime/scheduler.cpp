#include "runtime/scheduler.hpp"

#include <algorithm>
#include <utility>

#include "machine/time_base.hpp"

namespace synth::runtime {
namespace {

using Phase = Task::Phase;
using Clock = Patience::Clock;

bool is_running(const Task& task) { return task.phase == Phase::running; }

}  // namespace

Scheduler::~Scheduler() {
  inspect([&] { return closing_ = true; });
  work_.notify_all();
  for (std::thread& thread : pool_) thread.join();
}

void Scheduler::add_worker() {
  if (std::ssize(pool_) == threads_) return;
  try {
    pool_.emplace_back([this] { work(); });
    ++idle_workers_;
  } catch (const std::system_error&) {
    // The threads that exist, and those that wait, run every task in the end.
  }
}

void Scheduler::call_workers(std::size_t taken) {
  // Someone must be there to hear an alarm.
  const std::size_t wanted = std::max<std::size_t>(ready_.size(), alarms_.empty() ? 0 : 1);
  const std::size_t usable = std::min<std::size_t>(wanted, threads_ - running_);
  for (std::size_t i = taken; has_pool_ && i < usable; ++i) {
    if (idle_workers_ <= i - taken) add_worker();
    work_.notify_one();
  }
}

void Scheduler::place(Task& task) {
  Job& job = task.job;
  if (is_running(task) || job.left_in_parent) return;
  machine::Core& core = task.core();
  if (std::exchange(task.cancelled, false) || job.ending) {
    if (!core.has_ended()) task.error = job.error;
    core.halt();
  } else {
    core.obey_run_control();
  }
  const bool is_blocked = core.status == machine::Status::blocked && !core.can_proceed();
  const Phase phase = core.has_ended()                                 ? Phase::done
                      : is_blocked || task.suspended || job.pauses > 0 ? Phase::parked
                                                                       : Phase::ready;
  const Phase before = std::exchange(task.phase, phase);
  if (before == Phase::done && phase != Phase::done) task.error = nullptr;
  if (before == Phase::ready && phase != Phase::ready) std::erase(ready_, &task);
  if (before != Phase::ready && phase == Phase::ready) ready_.push_back(&task);
  const bool has_alarm = is_blocked && core.alarm();
  if (std::exchange(task.has_alarm, has_alarm) == has_alarm) return;
  has_alarm ? alarms_.push_back(&task) : static_cast<void>(std::erase(alarms_, &task));
}

void Scheduler::note_activity(Job& job) {
  const bool active = !std::ranges::all_of(job.tasks, &Task::done);
  const auto listed = std::ranges::find(active_, &job);
  if (active && listed == active_.end()) active_.push_back(&job);
  if (!active && listed != active_.end()) active_.erase(listed);
  job.set_active(active);
}

void Scheduler::review(Job& job) {
  for (Task& task : job.tasks) place(task);
  note_activity(job);
  changed_.notify_all();
}

Clock::time_point Scheduler::ring_alarms() {
  if (alarms_.empty()) return Clock::time_point::max();
  u64 first = machine::Core::never;
  for (Task* task : std::vector(alarms_)) {
    place(*task);
    if (task->has_alarm) first = std::min(first, task->core().alarm().value_or(first));
  }
  if (first == machine::Core::never) return Clock::time_point::max();
  const machine::Ticks rest(first - machine::host_time_base());
  return Clock::now() + std::chrono::ceil<Clock::duration>(rest);
}

void Scheduler::run(Task& task, Lock& lock) {
  Job& job = task.job;
  ready_.erase(std::ranges::find(ready_, &task));
  task.phase = Phase::running;
  const bool is_left_over = ready_.empty() && running_ > 0;
  ++running_;
  lock.unlock();
  std::exception_ptr error = job.run_slice(task);
  // It may be polling a peer whose thread the host has put on this same core.
  if (is_left_over && task.core().has_alerted && task.core().status == machine::Status::running)
    std::this_thread::yield();
  lock.lock();
  --running_;
  if (error) {
    task.error = error;
    if (!std::exchange(job.ending, true)) job.error = std::move(error);
  }
  // Peers go first: they have waited longer.
  if (std::exchange(task.core().has_alerted, false) || job.ending) {
    for (Task& peer : job.tasks) place(peer);
  }
  task.phase = Phase::parked;
  place(task);
  if (task.done()) note_activity(job);
  // This thread takes the next task itself. A caller is left asleep unless it could take another.
  const bool needs_no_help = std::min<std::size_t>(ready_.size(), threads_ - running_) == 1;
  if (job.is_async || !needs_no_help || task.done() || job.pauses > 0) changed_.notify_all();
}

void Scheduler::work() {
  Lock lock(mutex_);
  while (!closing_) {
    const Clock::time_point alarm = ring_alarms();
    if (ready_.empty() || running_ == threads_) {
      alarm == Clock::time_point::max() ? work_.wait(lock)
                                        : static_cast<void>(work_.wait_until(lock, alarm));
      continue;
    }
    --idle_workers_;
    call_workers(1);
    run(*ready_.front(), lock);
    ++idle_workers_;
  }
}

void Scheduler::start(Job& job) {
  const Lock lock(mutex_);
  review(job);
  if (job.is_async) call_workers();
}

Task* Scheduler::choose(const Job& job) {
  const std::size_t room = threads_ - running_;
  if (ready_.empty() || room == 0) return nullptr;
  if (job.random) return ready_[(*job.random)() % ready_.size()];
  for (std::size_t i = 0; i < std::min(room, ready_.size()); ++i) {
    if (&ready_[i]->job == &job) return ready_[i];
  }
  return ready_.front();
}

void Scheduler::wait(Job& job, Patience& patience, const std::function<bool()>& ready) {
  Lock lock(mutex_);
  // Whichever way the caller leaves, the pool takes over the work that it would have done.
  try {
    while (!ready()) {
      const Clock::time_point alarm = ring_alarms();
      if (Task* task = choose(job)) {
        call_workers(1);
        run(*task, lock);
      } else {
        changed_.wait_until(lock, std::min(alarm, patience.due()));
      }
      if (Clock::now() < patience.due()) continue;
      if (ready()) break;
      call_workers();
      lock.unlock();
      patience.check();
      lock.lock();
    }
  } catch (...) {
    if (lock.owns_lock()) call_workers();
    throw;
  }
  call_workers();
}

void Scheduler::nudge(Job& job) {
  if (has_pool_) return;
  Lock lock(mutex_);
  ring_alarms();
  if (Task* task = choose(job)) run(*task, lock);
  changed_.notify_all();
}

void Scheduler::change(Job& job, const std::function<void()>& action) {
  const Lock lock(mutex_);
  action();
  review(job);
  call_workers();
}

void Scheduler::pause(Job& job, const std::function<void()>& action) {
  Lock lock(mutex_);
  ++job.pauses;
  review(job);
  changed_.wait(lock, [&] { return std::ranges::none_of(job.tasks, is_running); });
  const auto go_on = [&] {
    --job.pauses;
    review(job);
    call_workers();
  };
  try {
    action();
  } catch (...) {
    go_on();
    throw;
  }
  go_on();
}

void Scheduler::cancel(Job& job) {
  pause(job, [&] { job.ending = true; });
}

/// In a forked child, which has no thread but the one that called fork.
void Scheduler::abandon_jobs() {
  for (Job* job : std::exchange(active_, {})) job->leave_in_parent();
  ready_.clear();
  alarms_.clear();
  running_ = 0;
  idle_workers_ = 0;
  // Their destructors would wait for the parent's threads.
  std::construct_at(&pool_);
  std::construct_at(&work_);
  std::construct_at(&changed_);
}

}  // namespace synth::runtime

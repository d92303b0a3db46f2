#include "synth/runtime/thread.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "machine/spu.hpp"
#include "runtime/machine.hpp"

namespace synth {
namespace {

using runtime::Task;

machine::Spu& spu_of(const Task& task) {
  if (task.core().isa != Isa::spu) throw TypeError("a PPE thread has no mailboxes");
  return static_cast<machine::Spu&>(task.core());
}

/// A wait with no limit ends with Deadlock once no task can move and the host cannot help any.
void wait_for(runtime::Machine& machine, runtime::Job& job, Timeout timeout,
              const std::function<bool()>& ready) {
  runtime::Patience patience(timeout, machine.poll);
  const auto ended = [&] {
    if (ready()) return true;
    const auto hopeless = [](const Task& task) {
      return task.done() || (task.stuck() && !task.core().awaits_host());
    };
    if (patience.unlimited() && std::ranges::all_of(job.tasks, hopeless)) job.report_deadlock();
    return false;
  };
  machine.delivering([&] { machine.scheduler.wait(job, patience, ended); });
}

/// Tries a mailbox until it works, or the SPU has ended.
void use_mailbox(runtime::Machine& machine, Task& task, Timeout timeout, std::string_view problem,
                 auto attempt) {
  wait_for(machine, task.job, timeout, [&] {
    if (attempt()) return true;
    if (!task.done()) return false;
    static_cast<void>(task.job.result(task));
    throw Deadlock(fmt::format("SPU {} has ended, and its {}", task.rank, problem),
                   task.core().state.pc);
  });
  machine.scheduler.wake(task);
}

}  // namespace

Result Thread::join(Timeout timeout) {
  const Task& task = job_->tasks[rank_];
  wait_for(*machine_, *job_, timeout, [&] { return task.done(); });
  machine_->release_finished();
  return machine_->scheduler.inspect([&] { return job_->result(task); });
}

bool Thread::done() const {
  return machine_->scheduler.inspect([&] { return job_->tasks[rank_].done(); });
}

void Thread::suspend() { machine_->scheduler.suspend(job_->tasks[rank_], true); }

void Thread::resume() { machine_->scheduler.suspend(job_->tasks[rank_], false); }

void Thread::stop() {
  machine_->scheduler.cancel(job_->tasks[rank_]);
  machine_->release_finished();
}

void Thread::write_in_mbox(std::uint32_t value, Timeout timeout) {
  Task& task = job_->tasks[rank_];
  machine::Mailbox& box = spu_of(task).in_mbox;
  use_mailbox(*machine_, task, timeout, "inbound mailbox is full", [&] { return box.push(value); });
}

std::uint32_t Thread::read_out_mbox(Timeout timeout) {
  Task& task = job_->tasks[rank_];
  machine::Mailbox& box = spu_of(task).out_mbox;
  std::optional<u32> value;
  use_mailbox(*machine_, task, timeout, "outbound mailbox is empty",
              [&] { return (value = box.pop()).has_value(); });
  return value.value_or(0);
}

int Thread::stat_in_mbox() const {
  return static_cast<int>(spu_of(job_->tasks[rank_]).in_mbox.room());
}

int Thread::stat_out_mbox() const {
  return static_cast<int>(spu_of(job_->tasks[rank_]).out_mbox.count());
}

}  // namespace synth

// What PPE threads and SPUs have in common: waiting, halting, and registers.
#include "synth/runtime/thread.hpp"

#include <algorithm>

#include "runtime/registers.hpp"
#include "runtime/thread_access.hpp"

namespace synth {

void ThreadAccess::paused(const std::function<void()>& action) const {
  try {
    machine.scheduler.pause(job, [&] {
      // Every task has ended after a fault, and the host may start some again.
      job.ending = false;
      job.error = nullptr;
      if (job.has_copies()) job.reconcile();
      action();
    });
  } catch (const machine::Trap& trap) {
    throw ValueError(trap.what());
  }
  // The action may have started an SPU.
  if (machine.scheduler.inspect([&] { return job.is_active(); })) machine.keep({handle_, &job});
}

void ThreadAccess::reconcile() const {
  if (job.has_copies()) paused([] {});
}

void ThreadAccess::wait(Timeout timeout, const std::function<bool()>& ready,
                        std::span<const Thread> others) const {
  runtime::Patience patience(timeout, machine.poll);
  const auto is_hopeless = [](const Thread& other) { return other.task_->job.is_deadlocked(); };
  const auto ended = [&] {
    if (ready()) return true;
    if (patience.unlimited() && job.is_deadlocked() && std::ranges::all_of(others, is_hopeless))
      throw runtime::make_deadlock(job);
    return false;
  };
  machine.delivering([&] { machine.scheduler.wait(job, patience, ended); });
}

Result Thread::join(Timeout timeout) {
  const ThreadAccess self(*this);
  self.wait(timeout, [&] { return self.task.done(); });
  self.reconcile();
  machine_->release_finished();
  return machine_->scheduler.inspect(
      [&] { return self.task.done() ? self.task.result() : Result{}; });
}

bool Thread::done() const {
  machine_->scheduler.nudge(task_->job);
  return machine_->scheduler.inspect([&] { return task_->done(); });
}

void Thread::suspend() {
  ThreadAccess(*this).paused([&] { task_->suspended = true; });
}

void Thread::resume() {
  ThreadAccess(*this).paused([&] { task_->suspended = false; });
}

void Thread::stop() {
  if (task_->job.left_in_parent) return;
  ThreadAccess(*this).paused([&] { task_->cancelled = true; });
  machine_->release_finished();
}

std::uint64_t Thread::pc() const {
  std::uint64_t pc = 0;
  ThreadAccess(*this).paused([&] { pc = task_->core().state.pc; });
  return pc;
}

Registers Thread::read_registers() const {
  Registers registers;
  ThreadAccess(*this).paused([&] { registers = runtime::read_registers(task_->core()); });
  return registers;
}

void Thread::write_register(std::string_view name, const RegisterValue& value) {
  ThreadAccess(*this).paused([&] { runtime::write_register(task_->core(), name, value); });
}

std::vector<Thread> wait_for_any(std::span<const Thread> threads, Timeout timeout) {
  if (threads.empty()) throw ValueError("there is no thread to wait for");
  for (const Thread& thread : threads) {
    if (&ThreadAccess(thread).machine != threads[0].machine_.get())
      throw ValueError("the threads belong to different processors");
  }
  const auto has_news = [](const Thread& thread) {
    const machine::Core& core = thread.task_->core();
    if (thread.task_->done() || core.isa == Isa::ppc) return thread.task_->done();
    const machine::Ports& ports = static_cast<const machine::Spu&>(core).ports;
    return ports.count(machine::Mailbox::out) + ports.count(machine::Mailbox::interrupt) != 0;
  };
  std::vector<Thread> found;
  const auto any = [&] {
    std::ranges::copy_if(threads, std::back_inserter(found), has_news);
    return !found.empty();
  };
  ThreadAccess(threads[0]).wait(timeout, any, threads);
  for (const Thread& thread : found) ThreadAccess(thread).reconcile();
  return found;
}

}  // namespace synth

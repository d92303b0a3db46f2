// What the functions of a Thread have in common: reaching its task safely.
#pragma once

#include "runtime/machine.hpp"
#include "runtime/reports.hpp"

namespace synth {

class ThreadAccess {
 public:
  explicit ThreadAccess(const Thread& thread)
      : machine(*thread.machine_), task(*thread.task_), job(task.job), handle_(thread.task_) {
    if (job.left_in_parent) throw runtime::left_in_parent();
  }

  /// `what` is something that a PPE thread lacks.
  [[nodiscard]] machine::Spu& spu(const std::string& what) const {
    if (task.core().isa != Isa::spu) throw TypeError("a PPE thread has no " + what);
    return static_cast<machine::Spu&>(task.core());
  }

  /// Calls `action` while no task of the run is on a host thread. A Trap becomes a ValueError.
  void paused(const std::function<void()>& action) const;
  /// Lets host and guest see each other's changes to arrays that had to be copied.
  void reconcile() const;
  /// With no time-out, it throws Deadlock once nothing can move and the host cannot help.
  void wait(Timeout timeout, const std::function<bool()>& ready,
            std::span<const Thread> others = {}) const;

  runtime::Machine& machine;
  runtime::Task& task;
  runtime::Job& job;

 private:
  const std::shared_ptr<runtime::Task>& handle_;
};

}  // namespace synth

// One run of a program: its memory, and a task for each worker.
#pragma once

#include <exception>

#include "runtime/executor.hpp"
#include "runtime/loader.hpp"
#include "runtime/output.hpp"

namespace synth::runtime {

class Job;

/// Only the Scheduler changes a task's fields, under its lock.
struct Task {
  enum class Phase : u8 {
    parked,  // new, suspended or blocked
    ready,
    running,
    done,
  };

  Job& job;
  int rank;
  Executor executor;
  Phase phase = Phase::parked;
  bool suspended = false;
  bool cancelled = false;

  [[nodiscard]] machine::Core& core() const { return executor.core(); }
  [[nodiscard]] bool done() const { return phase == Phase::done; }
  /// Whether it waits for something that has not come.
  [[nodiscard]] bool stuck() const {
    return phase == Phase::parked && core().status == machine::Status::blocked &&
           !core().can_proceed();
  }
};

class Job {
 public:
  Job(std::shared_ptr<const object::Program> program, const std::shared_ptr<Code>& code,
      std::span<const Argument> arguments, const Launch& launch, Output& output);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() = default;

  /// Runs a time slice of the task, and returns the error that ended it, if one did.
  std::exception_ptr run_slice(Task& task) const noexcept;
  /// Call once no task will run again.
  void finish() { copy_back(arguments_.arrays); }

  /// Throws the job's fault if that is what ended the task.
  [[nodiscard]] Result result(const Task& task) const;
  /// Says what each unfinished task waits for.
  [[noreturn]] void report_deadlock() const;

  std::vector<Task> tasks;
  /// The first fault, which ends every task. Guarded by the Scheduler's lock.
  std::exception_ptr error;

 private:
  /// The user's line, the processor and the instruction.
  [[nodiscard]] std::string describe(const Task& task) const;

  /// What a trap means: the check that it stands for, or else the rule.
  [[nodiscard]] std::string explain(const machine::Core& core, const char* rule) const;

  std::shared_ptr<const object::Program> program_;
  BoundArguments arguments_;
  std::unique_ptr<machine::Memory> memory_;
  bool returns_float_;
  Output& output_;
};

}  // namespace synth::runtime

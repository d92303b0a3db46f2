// One run: an address space, and a task for each SPU and PPE thread in it.
#pragma once

#include <exception>

#include "machine/checker.hpp"
#include "runtime/company.hpp"
#include "runtime/loader.hpp"
#include "runtime/output.hpp"

namespace synth::runtime {

class Job;

/// A task's fields are guarded by the Scheduler's lock. Its core belongs to the host thread that
/// runs it, and otherwise to whoever holds that lock.
struct Task {
  enum class Phase : u8 {
    parked,  // new, suspended or blocked
    ready,
    running,
    done,
  };

  Job& job;
  std::shared_ptr<Member> member;
  int number;  // among the run's SPUs, or its PPE threads
  Executor executor;
  Phase phase = Phase::parked;
  bool suspended = false;
  bool cancelled = false;
  bool has_alarm = false;
  /// What ended it: its own fault, or a peer's.
  std::exception_ptr error{};

  [[nodiscard]] machine::Core& core() const { return executor.core(); }
  [[nodiscard]] bool done() const { return phase == Phase::done; }
  /// Whether it waits for something that has not come.
  [[nodiscard]] bool stuck() const {
    return phase == Phase::parked && core().status == machine::Status::blocked &&
           !core().can_proceed();
  }
  /// Throws its error, if it has one.
  [[nodiscard]] Result result() const;
};

class Job {
 public:
  /// With `is_async`, the host may use the arrays while the job runs.
  Job(Members members, const ProcessorOptions& options, Output& output, bool is_async,
      bool is_timed = false);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() = default;

  /// Runs a time slice of the task, and returns the error that ended it, if one did.
  /// `instead` takes the place of the slice.
  std::exception_ptr run_slice(Task& task,
                               const std::function<void()>* instead = nullptr) const noexcept;
  /// Call when a task is about to run, and once all have ended.
  void set_active(bool active);
  [[nodiscard]] bool is_active() const { return active_; }
  /// Whether every task has ended, or waits for what nobody can supply.
  [[nodiscard]] bool is_deadlocked() const;
  /// Whether nothing will happen but through a handle.
  [[nodiscard]] bool needs_host() const;
  /// Call in a forked child, if the job was active.
  void leave_in_parent();

  // No task may run during these.

  /// Gives an SPU that has ended another program. Returns the one that it had.
  std::shared_ptr<Member> replace(Task& task, std::shared_ptr<Member> member);
  /// Starts its one PPE thread afresh, on arguments that have been bound anew.
  void restart();
  /// For arrays that are not contiguous.
  void reconcile();
  [[nodiscard]] bool has_copies() const { return has_copies_; }

  const bool is_async;
  const bool is_timed;                            // by the cycle model
  const std::unique_ptr<std::mt19937_64> random;  // for a seeded run

  // Guarded by the Scheduler's lock
  int pauses = 0;
  bool ending = false;  // no task may go on
  std::exception_ptr error;
  std::atomic<bool> left_in_parent = false;  // this process is a fork of the one that runs it

 private:
  /// Whether every task has ended, or waits with no better hope than this.
  [[nodiscard]] bool is_stuck(machine::Hope hope) const;
  [[nodiscard]] std::vector<machine::Span> spans(bool only_written) const;
  void map(Member& member);
  void add_tasks(const std::shared_ptr<Member>& member, Model model, u64& stack_top);

  std::unique_ptr<machine::Memory> memory_;
  std::unique_ptr<machine::Checker> checker_;
  Output& output_;
  bool active_ = false;
  Presence presence_;
  std::atomic<bool> has_copies_ = false;

 public:
  std::vector<Task> tasks;  // last, since their cores refer to the rest
};

}  // namespace synth::runtime

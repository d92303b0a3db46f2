// What a Processor, its Kernels and its Threads share.
#pragma once

#include <map>

#include "runtime/scheduler.hpp"
#include "synth/runtime/processor.hpp"

namespace synth::runtime {

class Machine : public std::enable_shared_from_this<Machine> {
 public:
  explicit Machine(ProcessorOptions options);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  /// Stops the jobs that still run.
  ~Machine();

  /// Translations are kept for as long as the program exists.
  std::shared_ptr<Code> code_for(const std::shared_ptr<const object::Program>& program, u64 origin);

  [[nodiscard]] std::unique_ptr<Job> prepare(Members members) {
    return std::make_unique<Job>(members, options, output, false);
  }
  /// Runs the job to its end, or stops it and throws.
  Results run(Job& job, Timeout timeout);
  /// Returns a thread for each worker.
  std::vector<Thread> start(Members members);
  /// Keeps a job that has been started until it has ended.
  void keep(const std::shared_ptr<Job>& job);
  /// Lets go of the jobs that have ended, or that wait for a handle that is gone. The pool never
  /// does, since releasing an array may need a lock of the embedding program.
  void release_finished();

  /// Calls `wait`, and then delivers what was printed, however the wait ended.
  void delivering(auto wait) {
    try {
      wait();
    } catch (...) {
      output.deliver();
      throw;
    }
    output.deliver();
  }

  const ProcessorOptions options;
  const Engine engine;
  Output output;
  /// Delivers output, and calls the user's function.
  const std::function<void()> poll;
  Scheduler scheduler;

 private:
  struct Cached {
    std::weak_ptr<const object::Program> program;
    std::shared_ptr<Code> code;
  };

  /// Returns false if the job needs the scheduler after all.
  static bool run_alone(Job& job, Patience& patience);
  void run_together(Job& job, Patience& patience);

  std::map<std::pair<const object::Program*, u64>, Cached> cache_;
  std::size_t sweep_at_ = 0;
  std::vector<std::shared_ptr<Job>> jobs_;
  ForkSafeMutex mutex_;
};

}  // namespace synth::runtime

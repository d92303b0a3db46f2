// What a Processor, its Kernels and its Threads share.
#pragma once

#include <unordered_map>

#include "runtime/scheduler.hpp"
#include "synth/runtime/processor.hpp"

namespace synth::runtime {

class Machine {
 public:
  explicit Machine(ProcessorOptions options);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  /// Stops the jobs that still run.
  ~Machine();

  /// Translations are kept for as long as the program exists.
  std::shared_ptr<Code> code_for(const std::shared_ptr<const object::Program>& program);

  /// Runs the job to its end, or stops it and throws.
  void run(Job& job, Timeout timeout);
  /// Starts a job, and keeps it until it has ended.
  void start(const std::shared_ptr<Job>& job);
  /// Lets go of the jobs that have ended. The pool never does, since releasing an array may need
  /// a lock of the embedding program.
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

  const Engine engine;
  const Model model;
  Output output;
  /// Delivers output, and calls the user's function.
  const std::function<void()> poll;
  Scheduler scheduler;

 private:
  struct Cached {
    std::weak_ptr<const object::Program> program;
    std::shared_ptr<Code> code;
  };

  void run_alone(Job& job, Patience& patience);
  void run_together(Job& job, Patience& patience);

  std::mutex mutex_;
  std::unordered_map<const object::Program*, Cached> cache_;
  std::size_t sweep_at_ = 0;
  std::vector<std::shared_ptr<Job>> jobs_;
};

}  // namespace synth::runtime

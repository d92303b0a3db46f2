// Calls of a kernel on one PPE thread. Setting a run up costs more than a short kernel does, so the
// last job is kept, and runs again if the next arguments have the same form.
#pragma once

#include <atomic>

#include "runtime/job.hpp"

namespace synth::runtime {

class SpareJob {
 public:
  SpareJob() = default;
  SpareJob(const SpareJob&) = delete;
  SpareJob& operator=(const SpareJob&) = delete;
  ~SpareJob() { take(); }

  /// The job, ready to run on these arguments; or null.
  std::unique_ptr<Job> restart(std::span<const Argument> arguments);
  /// Call once the job has ended well.
  void offer(std::unique_ptr<Job> job);

 private:
  std::unique_ptr<Job> take() { return std::unique_ptr<Job>(job_.exchange(nullptr)); }

  std::atomic<Job*> job_ = nullptr;
};

}  // namespace synth::runtime

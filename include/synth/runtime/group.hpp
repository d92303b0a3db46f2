// Different programs that run at once, in one address space.
#pragma once

#include "synth/runtime/processor.hpp"

namespace synth {

/// Up to 8 SPUs and 64 PPE threads. They are numbered in the order they are added, and each can
/// reach every array and every SPU of the group. A fault in one ends them all.
class Group {
 public:
  explicit Group(Processor processor) : processor_(std::move(processor)) {}

  /// Takes a snapshot of the stream. The arrays must live as long as the group is used.
  void add(const Stream& c, const RunOptions& options, std::vector<Argument> arguments);
  template <std::convertible_to<Argument>... Arguments>
  void add(const Stream& c, const RunOptions& options = {}, const Arguments&... arguments) {
    add(c, options, std::vector<Argument>{arguments...});
  }

  [[nodiscard]] const RunOptions& options(std::size_t part) const {
    return parts_.at(part).kernel.options();
  }

  // Each call is a new run, and returns an entry for each `add`.
  std::vector<Results> run(Timeout timeout = {}) const;  // NOLINT(*-nodiscard): often all are void
  [[nodiscard]] std::vector<std::vector<Thread>> start() const;
  /// Runs on the cycle model. The results are those of all workers, in order.
  [[nodiscard]] Profile profile(Timeout timeout = {}, const Progress& progress = {}) const;

 private:
  struct Part {
    Kernel kernel;
    std::vector<Argument> arguments;
  };

  [[nodiscard]] std::vector<std::shared_ptr<runtime::Member>> bind() const;

  Processor processor_;
  std::vector<Part> parts_;
};

}  // namespace synth

// A PPE thread or an SPU that runs while the host goes on.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>

#include "synth/runtime/call.hpp"

namespace synth {

namespace runtime {
class Job;
class Machine;
}  // namespace runtime

/// Without a value, a wait has no limit. One that runs out throws TimeoutError.
using Timeout = std::optional<std::chrono::duration<double>>;

/// A handle: copies name the same thread. The thread runs until it ends, is stopped, or its
/// Processor and all handles are gone. Its arrays must live that long.
class Thread {
 public:
  Thread(std::shared_ptr<runtime::Machine> machine, std::shared_ptr<runtime::Job> job, int rank)
      : machine_(std::move(machine)), job_(std::move(job)), rank_(rank) {}

  /// Waits for the end, and throws the thread's Fault if it had one.
  Result join(Timeout timeout = {});
  [[nodiscard]] bool done() const;
  /// These two return once the thread has halted. A stopped thread has no result.
  void suspend();
  void stop();
  void resume();

  // An SPU's mailboxes. The first two wait for room and for mail.
  void write_in_mbox(std::uint32_t value, Timeout timeout = {});
  std::uint32_t read_out_mbox(Timeout timeout = {});
  /// The free entries of the inbound mailbox, and the full ones of the outbound.
  [[nodiscard]] int stat_in_mbox() const;
  [[nodiscard]] int stat_out_mbox() const;

 private:
  std::shared_ptr<runtime::Machine> machine_;
  std::shared_ptr<runtime::Job> job_;
  int rank_;
};

}  // namespace synth

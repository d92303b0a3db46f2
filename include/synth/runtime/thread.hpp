// A PPE thread or an SPU that runs while the host goes on.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>

#include "synth/runtime/call.hpp"

namespace synth {

class Stream;

namespace runtime {
class Machine;
struct Task;
}  // namespace runtime

/// Without a value, a wait has no limit. One that runs out throws TimeoutError.
using Timeout = std::optional<std::chrono::duration<double>>;

/// A handle: copies name the same thread. The thread runs until it ends, is stopped, or its
/// Processor and all handles are gone. Its arrays must live that long.
class Thread {
 public:
  Thread(std::shared_ptr<runtime::Machine> machine, std::shared_ptr<runtime::Task> task)
      : machine_(std::move(machine)), task_(std::move(task)) {}

  bool operator==(const Thread&) const = default;
  [[nodiscard]] std::size_t hash() const { return std::hash<runtime::Task*>()(task_.get()); }

  /// Waits for the end, and throws the thread's Fault if it had one.
  Result join(Timeout timeout = {});
  [[nodiscard]] bool done() const;
  /// These two return once the thread has halted. A stopped thread has no result.
  void suspend();
  void stop();
  void resume();

  // A thread that runs is paused for each of these.
  [[nodiscard]] std::uint64_t pc() const;
  [[nodiscard]] Registers read_registers() const;
  void write_register(std::string_view name, const RegisterValue& value);

  // The rest is for SPUs. One that has ended keeps its registers, local store and mail.

  /// Puts another program and its arguments in an SPU that has ended.
  void load(const Stream& c, std::span<const Argument> arguments = {});
  /// Lets an SPU that has ended go on: at `pc`, or else from where it is.
  void start(std::optional<std::uint32_t> pc = {});

  // Any size, at any address. The SPU sees each element big-endian.
  void read_local_store(std::uint32_t address, const ArrayView& to) const;
  void write_local_store(std::uint32_t address, const ArrayView& from);

  // Proxy DMA, under the hardware's rules for size and alignment. It is complete on return.
  void mfc_get(std::uint32_t address, const ArrayView& from);
  void mfc_put(std::uint32_t address, const ArrayView& to) const;
  /// A get, and then `start`.
  void mfc_gets(std::uint32_t address, const ArrayView& from, std::optional<std::uint32_t> pc = {});

  // These wait for room or for mail.
  void write_in_mbox(std::uint32_t value, Timeout timeout = {});
  std::uint32_t read_out_mbox(Timeout timeout = {});
  std::uint32_t read_out_intr_mbox(Timeout timeout = {});
  // The free entries of the inbound mailbox, and the full ones of the others
  [[nodiscard]] int stat_in_mbox() const;
  [[nodiscard]] int stat_out_mbox() const;
  [[nodiscard]] int stat_out_intr_mbox() const;

  /// `number` is 1 or 2.
  void write_signal(int number, std::uint32_t value);

  /// The registers at the offsets spu::PS_STATUS and so on. None of them waits.
  std::uint32_t read_problem_state(std::uint32_t offset);
  void write_problem_state(std::uint32_t offset, std::uint32_t value);
  /// Where the other programs of its run find the local store.
  [[nodiscard]] std::uint64_t local_store_address() const;

  /// Waits until some of the threads have outbound mail or have ended, and returns those.
  friend std::vector<Thread> wait_for_any(std::span<const Thread> threads, Timeout timeout);

 private:
  friend class ThreadAccess;

  std::shared_ptr<runtime::Machine> machine_;
  std::shared_ptr<runtime::Task> task_;  // it keeps its whole run alive
};

std::vector<Thread> wait_for_any(std::span<const Thread> threads, Timeout timeout = {});

}  // namespace synth

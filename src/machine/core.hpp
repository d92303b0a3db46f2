// What a PPE thread and an SPU have in common: a context that any host thread can resume.
#pragma once

#include <optional>
#include <random>
#include <string>

#include "machine/memory.hpp"
#include "machine/reservation.hpp"
#include "machine/state.hpp"
#include "machine/time_base.hpp"
#include "machine/trap.hpp"
#include "synth/isa/instruction.hpp"

namespace synth::machine {

class Checker;

/// Wraps an address to an instruction of a local store.
inline constexpr u32 spu_pc_mask = spu::local_store_size - 4;

enum class Status : u8 {
  running,
  blocked,  // `pc` is the instruction to try again
  calling,  // a PPE thread has made a system call, and `pc` is after it
  stopped,  // by its own code
  idle,     // not started, or halted from outside
};

/// Who, besides the other cores of its run, could end a core's wait. Later ones are surer to come.
enum class Hope : u8 {
  none,
  host,    // by mail or a signal
  memory,  // anyone who can write to an array
  time,
};

class Core {
 public:
  static constexpr u64 never = ~u64{0};

  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;
  virtual ~Core() = default;

  /// Where instructions are fetched from.
  [[nodiscard]] virtual Storage& code() = 0;

  // For a core that is not on a host thread

  /// Whether a blocked core would now get further.
  [[nodiscard]] virtual bool can_proceed() { return true; }
  /// What a blocked core waits for.
  [[nodiscard]] virtual std::string awaited() const { return {}; }
  [[nodiscard]] virtual Hope hope() const { return Hope::none; }
  /// Set if the wait can end without anyone saying so: the time base at which to look again.
  [[nodiscard]] virtual std::optional<u64> alarm() const { return std::nullopt; }
  /// Starts or halts, if others have asked for that.
  virtual void obey_run_control() {}
  virtual void halt() {
    if (!has_ended()) end(Trap::Cause::other);
  }
  /// Leaves the core idle.
  virtual void end(Trap::Cause /*cause*/) { status = Status::idle; }
  /// Lets others see how its time slice has ended.
  virtual void publish_status() {}
  /// Call after the memory's regions have changed.
  void read_memory_map() {
    state[slot::windows] = reinterpret_cast<u64>(memory.windows());
    state[slot::window_mask] = memory.region_mask() * 2 * sizeof(Window);
  }

  [[nodiscard]] bool has_ended() const { return status >= Status::stopped; }
  [[nodiscard]] u64 time_base() const { return is_timed ? ticks_at(cycle) : host_time_base(); }

  /// Ends the time slice.
  void yield() { state[slot::budget] = 0; }
  /// Ends it soon: the core polls, or is likely to wait for an answer.
  void hurry() {
    constexpr s64 rest = 1024, cost = 128;
    state[slot::budget] = std::min(static_cast<s64>(state[slot::budget]), rest) - cost;
  }
  /// For what takes the host a hundred times as long as most instructions, or `times` that. A slice
  /// that is full of it ends early, since time-outs and Ctrl-C wait for its end.
  void note_slow_work(u64 times = 1) {
    constexpr u64 most_in_a_slice = 1 << 14;
    if ((slow_work_ += times) < most_in_a_slice) return;
    slow_work_ = 0;
    yield();
  }
  /// Call after doing something that another core may be waiting for.
  void alert_peers() {
    has_alerted = true;
    checker != nullptr ? yield() : hurry();  // a race shows only if the peer runs next
  }

  const Isa isa;
  Memory& memory;
  Status status = Status::running;
  bool has_alerted = false;  // until the scheduler has seen it
  bool is_watched = true;    // its registers may be read after it has returned
  /// With either of these, only one core of the run is on a host thread at a time.
  Checker* checker = nullptr;
  std::mt19937_64* random = nullptr;
  /// The cycle model keeps its time, and says when its DMA commands complete.
  bool is_timed = false;
  u64 cycle = 0;
  /// The stack must stay at or above this address.
  u64 stack_floor = 0;
  Reservation reservation;
  State state;

 protected:
  Core(Isa isa, Memory& memory) : isa(isa), memory(memory) { read_memory_map(); }

 private:
  u64 slow_work_ = 0;
};

}  // namespace synth::machine

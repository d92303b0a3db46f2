// What a PPE thread and an SPU have in common: a context that any host thread can resume.
#pragma once

#include <string>

#include "machine/memory.hpp"
#include "machine/reservation.hpp"
#include "machine/state.hpp"
#include "synth/isa/instruction.hpp"

namespace synth::machine {

enum class Status : u8 {
  running,
  blocked,  // `pc` is the instruction to try again
  calling,  // a PPE thread has made a system call, and `pc` is after it
  stopped,
};

class Core {
 public:
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;
  virtual ~Core() = default;

  /// Where instructions are fetched from.
  [[nodiscard]] virtual Storage& code() = 0;
  /// Whether a blocked core would now get further.
  [[nodiscard]] virtual bool can_proceed() const { return true; }
  /// What a blocked core waits for.
  [[nodiscard]] virtual std::string awaited() const { return {}; }
  /// Whether the host could end the wait.
  [[nodiscard]] virtual bool awaits_host() const { return false; }

  /// Ends the time slice, so that the scheduler sees what the core has just done.
  void yield() { state[slot::budget] = 0; }

  const Isa isa;
  Memory& memory;
  Status status = Status::running;
  Reservation reservation;
  State state;

 protected:
  Core(Isa isa, Memory& memory) : isa(isa), memory(memory) {
    state[slot::windows] = reinterpret_cast<u64>(memory.windows());
    state[slot::region_count] = memory.region_count();
  }
};

}  // namespace synth::machine

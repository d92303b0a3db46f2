// One thread of the PPE.
#pragma once

#include "machine/core.hpp"

namespace synth::machine {

class Ppe final : public Core {
 public:
  /// The link register at entry. Nothing is mapped there, and a branch to it ends the thread.
  static constexpr u64 return_address = 0xFFF0;

  explicit Ppe(Memory& memory) : Core(Isa::ppc, memory) { set_defaults(); }

  /// Makes the registers as they were when it was new.
  void reset() {
    state = {};
    status = Status::running;
    read_memory_map();
    set_defaults();
  }

  [[nodiscard]] Storage& code() override { return memory.low(); }

  // Any access by the instruction at the pc. The checker and the SPUs hear of it.
  void read(u64 address, Cursor to, u64 size, Memory::Access access);
  void write(u64 address, Cursor from, u64 size, Memory::Access access);

 private:
  void note_access(u64 address, u64 size, bool is_write);
  void set_defaults() {
    state[slot::lr] = return_address;
    state[slot::non_java] = 1;
  }
};

}  // namespace synth::machine

#include "machine/ppe.hpp"

#include "machine/checker.hpp"

namespace synth::machine {

void Ppe::read(u64 address, Cursor to, u64 size, Memory::Access access) {
  memory.read(address, to, size, access);
  note_access(address, size, false);
}

void Ppe::write(u64 address, Cursor from, u64 size, Memory::Access access) {
  memory.write(address, from, size, access);
  note_access(address, size, true);
}

void Ppe::note_access(u64 address, u64 size, bool is_write) {
  note_slow_work();
  if (Memory::is_problem_state(address)) alert_peers();
  if (checker != nullptr) checker->access(*this, state.pc, address, size, is_write);
}

}  // namespace synth::machine

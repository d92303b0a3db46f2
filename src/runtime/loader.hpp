// Sets up memory and cores for programs as their ABI asks, and reads the results back.
#pragma once

#include <memory>

#include "machine/ppe.hpp"
#include "machine/spu.hpp"
#include "runtime/member.hpp"

namespace synth::runtime {

/// Where each program goes. PPE programs share the low region, so all but one must move.
std::vector<u64> choose_origins(Members members);

/// Main storage with the low region filled: the PPE programs, and then a stack for each thread.
std::unique_ptr<machine::Memory> make_memory(Members members);

// These leave a core at the program's entry, with its arguments in place.

/// The thread's stack ends at `top`. Returns its other end.
u64 load(machine::Ppe& ppe, const Member& member, int rank, u64 top);
void load(machine::Spu& spu, const Member& member, int rank);

Result read_result(const Member& member, const machine::Core& core);

}  // namespace synth::runtime

// What a program can ask of its host: Linux's exit and write on the PPE, and libspe2's output
// callbacks on an SPU. No file of the host is in reach.
#pragma once

#include "machine/core.hpp"
#include "runtime/output.hpp"

namespace synth::runtime {

/// If the core has halted to ask for something, does it and lets the core go on. Throws a Trap for
/// a request that is not served.
void serve(machine::Core& core, Output& output);

}  // namespace synth::runtime

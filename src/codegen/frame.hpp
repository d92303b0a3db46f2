// Spill slots, the stack frame, and the code that enters and leaves a kernel as the ABI asks.
#pragma once

#include "codegen/machine_code.hpp"

namespace synth::codegen {

/// Loads or stores a whole register, `offset` bytes into the spill area. May use `index`.
std::vector<Instruction> spill_access(const MachineCode& code, bool store, Reg reg, int offset,
                                      Reg index);

/// Wraps the code in its prologue and epilogue, and returns the size of the frame.
int add_frame(MachineCode& code, const RawUsage& used, bool saves_lr, int local_arrays);

}  // namespace synth::codegen

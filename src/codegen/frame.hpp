// The stack frame, and the code that enters and leaves a kernel as the ABI asks.
#pragma once

#include "codegen/machine_code.hpp"
#include "isa/table.hpp"
#include "object/abi.hpp"

namespace synth::codegen {

constexpr int frame_header(Isa isa) {
  return isa == Isa::ppc ? object::ppe_frame_header : object::spu_frame_header;
}

/// Loads or stores a whole register at an offset in the frame. May use `index` for the offset.
std::vector<Instruction> frame_access(bool store, Reg reg, int offset, Reg index);

/// Wraps the code in its prologue and epilogue, and returns the size of the frame.
int add_frame(MachineCode& code, const RegisterSet& written, isa::Effects raw_effects);

}  // namespace synth::codegen

// Replaces register symbols by physical registers, with spill code where they run out.
#pragma once

#include "codegen/machine_code.hpp"

namespace synth::codegen {

/// Returns `raw` with the registers that the code then writes.
RawUsage assign_registers(MachineCode& code, const RawUsage& raw);

}  // namespace synth::codegen

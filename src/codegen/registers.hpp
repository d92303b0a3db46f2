// Replaces register symbols by physical registers, with spill code where they run out.
#pragma once

#include "codegen/machine_code.hpp"
#include "codegen/raw_usage.hpp"

namespace synth::codegen {

/// Returns the physical registers that the code then writes, raw instructions included.
RegisterSet assign_registers(MachineCode& code, const RawUsage& raw);

}  // namespace synth::codegen

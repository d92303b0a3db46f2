// Gives labels their addresses, and encodes.
#pragma once

#include "codegen/machine_code.hpp"

namespace synth::codegen {

/// Appends to the program's words and lines. A generated branch that cannot reach goes round a long
/// one.
void lay_out(MachineCode& code, const kernel::Tree& tree, object::Program& program);

}  // namespace synth::codegen

// A core's registers by name.
#pragma once

#include "machine/core.hpp"
#include "synth/support/registers.hpp"

namespace synth::runtime {

Registers read_registers(const machine::Core& core);
/// Throws ValueError for an unknown name.
RegisterValue read_register(const machine::Core& core, std::string_view name);
/// Throws ValueError for an unknown name, and TypeError for a value of the wrong kind.
void write_register(machine::Core& core, std::string_view name, const RegisterValue& value);

}  // namespace synth::runtime

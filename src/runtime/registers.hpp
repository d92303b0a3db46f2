// A core's registers by name.
#pragma once

#include "machine/core.hpp"
#include "synth/support/registers.hpp"

namespace synth::runtime {

Registers read_registers(const machine::Core& core);
/// Throws ValueError for an unknown name.
RegisterValue read_register(Isa isa, const machine::State& state, std::string_view name);
inline RegisterValue read_register(const machine::Core& core, std::string_view name) {
  return read_register(core.isa, core.state, name);
}
/// Throws ValueError for an unknown name, and TypeError for a value of the wrong kind.
void write_register(machine::Core& core, std::string_view name, const RegisterValue& value);

/// Unlike ==, it takes a NaN for itself and tells the two zeros apart.
bool have_same_bits(const RegisterValue& a, const RegisterValue& b);

}  // namespace synth::runtime

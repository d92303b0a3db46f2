// An assembler for GNU syntax.
#pragma once

#include <string_view>

#include "object/program.hpp"

namespace synth::assembler {

/// Lays the sections out from `origin`: text, then data, then zeros. Throws SynthesisError with the
/// file, line and column of the first mistake.
object::Program assemble(Isa isa, std::string_view source, const char* file, std::uint32_t origin);

}  // namespace synth::assembler

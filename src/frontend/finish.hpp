// From a recorded tree to its finished program.
#pragma once

#include "codegen/generate.hpp"

namespace synth::frontend {

/// One program. Unless `buffered`, an SPU streams only what the user has asked it to.
object::Program generate(const kernel::Tree& tree, bool buffered, codegen::Optimize optimize);

/// Whether a written array could overlap another argument.
bool may_overlap(const object::Signature& signature);

/// The program, with its twin for overlapping arguments if it needs one.
object::Program finish(const kernel::Tree& tree, codegen::Optimize optimize);

}  // namespace synth::frontend

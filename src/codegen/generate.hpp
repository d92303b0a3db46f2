// From a lowered Tree to machine code: selection, registers, frame, layout.
#pragma once

#include "kernel/tree.hpp"

namespace synth::codegen {

object::Program generate(const kernel::Tree& tree);

/// Appends the raw instructions of `tree`, and nothing else, to a finished program.
object::Program extend(object::Program program, const kernel::Tree& tree);

}  // namespace synth::codegen

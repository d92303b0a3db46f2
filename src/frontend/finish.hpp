// From a recorded tree to its finished program.
#pragma once

#include "codegen/generate.hpp"

namespace synth::frontend {

object::Program finish(const kernel::Tree& tree, codegen::Optimize optimize);

/// For a software cache. Throws ValueError.
int checked_sets(int sets);

}  // namespace synth::frontend

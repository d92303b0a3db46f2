// From a region of guest code to IR.
#pragma once

#include "jit/region.hpp"

namespace synth::jit {

/// Guest registers are written through to the State, except in innermost loops: those keep their
/// registers on the host, and store them on the way out.
Function translate(const Text& text, Mode mode, const Region& region);

}  // namespace synth::jit

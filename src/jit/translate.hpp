// From a region of guest code to IR.
#pragma once

#include "jit/counted_loop.hpp"

namespace synth::jit {

/// Guest registers are written through to the State, except in innermost loops: those keep their
/// registers on the host, and store them on the way out.
/// `own_loop` is set if the region is that counted loop and nothing else.
Function translate(const Text& text, Mode mode, const Region& region, const OwnLoop* own_loop);

}  // namespace synth::jit

// From a region of guest code to IR.
#pragma once

#include "jit/loop_body.hpp"

namespace synth::jit {

/// Guest registers are written through to the State, except in innermost loops: those keep their
/// registers on the host, and store them on the way out.
/// `own_loop` is set if the region is that counted loop and nothing else.
Function translate(const Text& text, Mode mode, const Region& region, LoopBody* own_loop, const machine::State& state);

}  // namespace synth::jit

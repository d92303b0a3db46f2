// An SPU loop that stores nothing can run to its end on the host's floats, with no check on the
// way:
//
//   clear the host's float flags
//   repeat: the body, with each register computed in one go, so that few values wait
//   if no flag is up and every result is finite, keep them; or else the narrow rung starts again
#pragma once

#include "jit/region.hpp"

namespace synth::jit {

/// `loop` holds the loop's own words. Gives nothing unless it is such a loop, and has floats.
std::optional<Function> speculate(const Text& loop, Mode mode);

}  // namespace synth::jit

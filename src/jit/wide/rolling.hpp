// Finds out whether a body is several copies of one iteration, each on the next element.
#pragma once

#include "jit/wide/dependences.hpp"

namespace synth::jit::wide {

/// If it is, `dependences` gets its rolling, and the effects and carried values of the first copy.
void roll(LoopBody& body, const machine::State& state, Dependences& dependences);

}  // namespace synth::jit::wide

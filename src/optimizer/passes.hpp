// The optimiser's passes, in the order that optimize.cpp runs them.
#pragma once

#include "optimizer/code.hpp"
#include "optimizer/optimize.hpp"

namespace synth::optimizer {

/// Leaves out the padding and the hints of the blocks that may change.
Code lift(const object::Program& program, const Notes* notes);

// These three need liveness.
void make_selects(Code& code);
void pipeline_loops(Code& code);
void reorder(Block& block, const Registers& scratch);

/// Adds branch hints, hbrp and padding.
void add_hints(Code& code);

/// Takes all but the words from the old program.
object::Program lower(const Code& code, const object::Program& old, int data_alignment);

}  // namespace synth::optimizer

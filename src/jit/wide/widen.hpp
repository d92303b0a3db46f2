// Runs several iterations of a counted loop in each host vector:
//
//   guards: assumed values, bounds, and the distances between stores and other accesses
//   repeat: load and compute a group of iterations; check its floats; store
//   put the counters and totals in their registers, and hand the rest to the narrow rung
//
// The narrow rung runs at least one iteration, which gives every other register its value.
#pragma once

#include "jit/region.hpp"
#include "machine/core.hpp"

namespace synth::jit {

/// `loop` holds the loop's own words, and `core` is at its head, with values that are worth
/// assuming. Gives nothing if the iterations cannot run side by side.
std::optional<Function> widen(const Text& loop, Mode mode, const machine::Core& core, int rung,
                              int vector_size);

}  // namespace synth::jit

// From a lowered Tree to machine code: selection, registers, frame, layout.
#pragma once

#include "kernel/tree.hpp"

namespace synth::codegen {

/// Which instructions of a generated SPU kernel the optimiser may change.
enum class Optimize : std::uint8_t { nothing, generated, everything };

/// Throws optimizer::Refusal if it cannot.
object::Program generate(const kernel::Tree& tree, Optimize optimize);

/// The bytes that each subroutine of an SPU kernel would take, and under `none` those of the rest.
std::map<int, int> measure(const kernel::Tree& tree);

/// Appends the raw instructions of `tree`, and nothing else, to a finished program.
object::Program extend(object::Program program, const kernel::Tree& tree);

}  // namespace synth::codegen

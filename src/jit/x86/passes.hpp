// What is done to a Function on its way to x86 code, in this order.
#pragma once

#include "jit/ir.hpp"

namespace synth::jit::x86 {

/// Rewrites the vector primitives that the emitter has no code for in terms of those it has.
void legalize(Function& function);
/// With AVX-512, makes one instruction of bitwise operations on up to three vectors.
void merge_logic(Function& function);
/// Gives the constants of a widened loop a chance of a register.
void preload_constants(Function& function);
/// Marks the values that their users can take from memory, from a vector or from the flags.
void fold_operands(Function& function);

}  // namespace synth::jit::x86

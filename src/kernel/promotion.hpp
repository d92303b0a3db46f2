// NumPy 2's rules for mixing dtypes.
#pragma once

#include "synth/kernel/values.hpp"

namespace synth::kernel {

/// The type of an operation on both. A scalar is broadcast to the lanes of a vector.
Type promote(Type a, Type b);

/// Whether NumPy's "same_kind" casting allows it.
bool can_assign(Type from, DType to);

}  // namespace synth::kernel

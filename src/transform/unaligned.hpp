// Vectors that may straddle two quadwords. Only the quadwords that hold their bytes are touched.
#pragma once

#include "kernel/node.hpp"

namespace synth::transform {

/// For a vector that fills whole registers.
kernel::Node load_unaligned(kernel::Node address, Type type);
void store_unaligned(kernel::Node address, kernel::Node value);

}  // namespace synth::transform

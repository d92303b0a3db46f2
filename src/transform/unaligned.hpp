// Vectors that may straddle two quadwords. Only the quadwords that hold their bytes are touched.
#pragma once

#include "kernel/node.hpp"

namespace synth::transform {

/// For a vector that fills whole registers. `start` has the same low four bits as `address`, and
/// does not change in the loop.
kernel::Node load_unaligned(kernel::Node address, kernel::Node start, Type type);
void store_unaligned(kernel::Node address, kernel::Node start, kernel::Node value);

}  // namespace synth::transform

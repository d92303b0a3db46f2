// Vectors that may straddle two quadwords. Only the quadwords that hold their bytes are touched.
#pragma once

#include "kernel/node.hpp"

namespace synth::transform {

/// The address's low four bits, in every byte.
kernel::Node skew_of(kernel::Node address);
/// The control that picks 16 bytes, from the address's place in its quadword on.
kernel::Node bytes_from(kernel::Node address);
/// The bytes of two quadwords that `control` picks.
kernel::Node permute_bytes(kernel::Node first, kernel::Node second, kernel::Node control);

/// For a vector that fills whole registers. `start` has the same low four bits as `address`, and
/// does not change in the loop.
kernel::Node load_unaligned(kernel::Node address, kernel::Node start, Type type);
void store_unaligned(kernel::Node address, kernel::Node start, kernel::Node value);

}  // namespace synth::transform

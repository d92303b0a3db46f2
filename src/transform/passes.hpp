// Tree-to-tree passes, which leave only what the code generator handles.
#pragma once

#include "kernel/tree.hpp"

namespace synth::transform {

/// Runs the passes below in order.
kernel::Tree lower(const kernel::Tree& tree);

/// Narrows each parallel loop to the share of the worker that runs it.
kernel::Tree share_loops(const kernel::Tree& tree);
/// Replaces each loop over buffers by DMA commands around its body.
kernel::Tree expand_streams(const kernel::Tree& tree);
/// Replaces the other loops by Repeats with pointers, unrolled bodies and masked tails.
kernel::Tree expand_loops(const kernel::Tree& tree);
/// Spells out the operations that the processor has no instructions for.
kernel::Tree synthesize_operations(const kernel::Tree& tree);
/// Removes the values and variables that nothing observable depends on.
void remove_unused(kernel::Tree& tree);

}  // namespace synth::transform

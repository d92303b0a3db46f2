// Tree-to-tree passes, which leave only what the code generator handles.
#pragma once

#include "kernel/tree.hpp"

namespace synth::transform {

struct Options {
  bool buffered = true;      // or else an SPU's var_iter moves its elements one by one
  bool interleaves = false;  // an SPU's short vector loops are unrolled for the optimiser
};

/// Runs the passes below in order. Each one also shares equal values and hoists invariant ones.
kernel::Tree lower(const kernel::Tree& tree, Options options);

/// Reads a variable outside the loops that leave it alone.
kernel::Tree hoist_reads(const kernel::Tree& tree);
/// Checks an affine subscript once, for the first and the last iteration.
kernel::Tree hoist_checks(const kernel::Tree& tree);
/// Narrows each parallel loop to one worker's share, and spells out reductions and barriers.
kernel::Tree share_loops(const kernel::Tree& tree);
/// Replaces an SPU's loops over buffers, and its subscripts of main memory, by DMA commands.
kernel::Tree expand_streams(const kernel::Tree& tree, bool buffered);
/// Replaces the other loops by Repeats with unrolled bodies, and elements by loads and stores.
kernel::Tree expand_loops(const kernel::Tree& tree, bool interleaves);
/// Spells out the operations that the processor has no instructions for.
kernel::Tree synthesize_operations(const kernel::Tree& tree);
/// Makes every vector one register, and every vector of bool a mask.
kernel::Tree split_vectors(const kernel::Tree& tree);
/// Removes the values and variables that nothing observable depends on.
void remove_unused(kernel::Tree& tree);

}  // namespace synth::transform

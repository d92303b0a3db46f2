// Tree-to-tree passes, which leave only what the code generator handles.
#pragma once

#include "kernel/tree.hpp"

namespace synth::transform {

struct Options {
  bool buffered = true;               // or else an SPU streams only what the user has asked it to
  bool interleaves = false;           // an SPU's short vector loops are unrolled for the optimiser
  std::int64_t code_size = 24 << 10;  // what chosen buffers leave free in the local store
};

/// Runs the passes below in order. Each one also shares equal values and hoists invariant ones.
kernel::Tree lower(const kernel::Tree& tree, Options options);

/// Reads a variable outside the loops that leave it alone.
kernel::Tree hoist_reads(const kernel::Tree& tree);
/// Checks an affine subscript once, for the first and the last iteration.
kernel::Tree hoist_checks(const kernel::Tree& tree);
/// Narrows each parallel loop to one worker's share, and spells out reductions and barriers.
kernel::Tree share_loops(const kernel::Tree& tree);
/// Turns the subscripts of main memory that move by one element into streams, where a loop allows.
kernel::Tree choose_buffers(const kernel::Tree& tree, Options options);
/// Makes the loops that are marked for it work on vectors.
kernel::Tree simdize(const kernel::Tree& tree);
/// Sends an SPU's subscripts of cached arrays through a software cache of `cache_size` bytes.
kernel::Tree expand_cache(const kernel::Tree& tree);
std::int64_t cache_size(const kernel::Facts& facts);
/// Replaces an SPU's loops over buffers, and its subscripts of main memory, by DMA commands.
kernel::Tree expand_streams(const kernel::Tree& tree, bool buffered);
/// Replaces the other loops by Repeats with unrolled bodies, and elements by loads and stores.
kernel::Tree expand_loops(const kernel::Tree& tree, bool interleaves);
/// Keeps each lane of the PPE's vectors of float64 in a scalar.
kernel::Tree split_doubles(const kernel::Tree& tree);
/// Spells out the operations that the processor has no instructions for.
kernel::Tree synthesize_operations(const kernel::Tree& tree);
/// Makes every vector one register, and every vector of bool a mask.
kernel::Tree split_vectors(const kernel::Tree& tree);
/// Removes the values and variables that nothing observable depends on.
void remove_unused(kernel::Tree& tree);

/// For an SPU kernel that is too large, ahead of `lower`. `sizes` has the bytes of each subroutine.
kernel::Tree add_overlays(const kernel::Tree& tree, const std::map<int, int>& sizes);

}  // namespace synth::transform

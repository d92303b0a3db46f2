// Maps a call's arrays into guest memory: in place where they are contiguous, and with overlapping
// ones in one region so that the kernel sees the aliasing.
#pragma once

#include <string>
#include <vector>

#include "machine/memory.hpp"
#include "synth/support/dtype.hpp"

namespace synth::runtime {

struct MappedArray {
  std::string name;
  ArrayView view;
  bool written;
  bool is_workspace = false;
  u64 address = 0;
  u64 bytes = view.size() * size_of(view.dtype);
  std::vector<std::byte> copy{};  // stands in for an array that is not contiguous
  /// While the host may use the array too: the copy as it was when the two last agreed.
  std::vector<std::byte> agreed{};
};

machine::Span span_of(const ArrayView& view);

enum class Overlap : u8 { none, identical, partial };
Overlap overlap(const ArrayView& a, const ArrayView& b);

/// Sets each array's address. The arrays must stay where they are while the memory is in use.
void map_arrays(std::span<MappedArray> arrays, machine::Memory& memory);

/// Whether no mapped array that may be written meets another. All are contiguous.
bool are_apart(std::span<const MappedArray> arrays);

/// Throws if two programs would each have a copy of what one of them may write.
void check_can_run_together(std::span<const MappedArray> first,
                            std::span<const MappedArray> second);

/// Brings what was written to the copies back to the user's arrays. Those with an `agreed` state
/// also receive what the host has written.
void reconcile_copies(std::span<MappedArray> arrays);

}  // namespace synth::runtime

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
  u64 address = 0;
  std::vector<std::byte> copy{};  // stands in for an array that is not contiguous
};

enum class Overlap : u8 { none, identical, partial };
Overlap overlap(const ArrayView& a, const ArrayView& b);

/// Sets each array's address. The arrays must stay where they are while the memory is in use.
void map_arrays(std::span<MappedArray> arrays, machine::Memory& memory);

/// Brings the written copies back to the user's arrays.
void copy_back(std::span<MappedArray> arrays);

}  // namespace synth::runtime

// Hands out an SPU's local store from the top down, or space in a PPE thread's frame.
#pragma once

#include "kernel/node.hpp"

namespace synth::kernel {

/// The address of `size` bytes, a multiple of 128 on an SPU and of 16 on the PPE. Throws a
/// SynthesisError that lists what is there if they do not fit.
Node allocate(Builder& b, const std::string& name, std::int64_t size);

/// The bytes that are left for allocations and code.
std::int64_t room_left(const Facts& facts);

/// Where the lowest allocation in the local store ever began.
std::uint32_t lowest_allocation(const Facts& facts);

}  // namespace synth::kernel

// Gives each IR value a host register or a spill slot.
#pragma once

#include "jit/ir.hpp"
#include "regalloc/allocator.hpp"

namespace synth::jit {

/// Bank 0 is for scalars and bank 1 for vectors. Locations are indexed by Ref; constants get none.
regalloc::Solution allocate_registers(const Function& function,
                                      std::span<const std::vector<int>> banks);

}  // namespace synth::jit

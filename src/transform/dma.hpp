// MFC commands, as statements.
#pragma once

#include "kernel/node.hpp"

namespace synth::transform {

/// Streams leave this tag free.
inline constexpr int spare_tag = 28;

/// `local`, `size` and `tag` are int32, and `address` is int64.
void dma(int opcode, kernel::Node local, kernel::Node address, kernel::Node size, kernel::Node tag);
void wait_for_tags(kernel::Node mask);
/// getllar or putlluc on the line at `local`, waited for.
void atomic_dma(int opcode, kernel::Node local, kernel::Node address);

}  // namespace synth::transform

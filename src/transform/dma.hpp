// Channel accesses and MFC commands, as statements.
#pragma once

#include "kernel/node.hpp"
#include "synth/isa/spu.hpp"

namespace synth::transform {

/// Streams leave this tag free.
inline constexpr int spare_tag = 28;

/// Of an int64 address, as int32.
kernel::Node high_word(kernel::Node address);

void write_channel(int channel, kernel::Node value);
/// Gives uint32.
kernel::Node read_channel(kernel::Builder& b, int channel);

/// `local`, `size` and `tag` are int32, and `address` is int64.
void dma(int opcode, kernel::Node local, kernel::Node address, kernel::Node size, kernel::Node tag);
/// The same, with the address in two words.
void dma(kernel::Node opcode, kernel::Node local, kernel::Node high, kernel::Node low,
         kernel::Node size, kernel::Node tag);

/// Returns the tag status.
kernel::Node wait_for_tags(kernel::Node mask, int update = spu::MFC_TAG_UPDATE_ALL);
/// On the spare tag, in as many commands as the size needs.
void dma_and_wait(int opcode, kernel::Node local, kernel::Node address, int size);
/// getllar, putllc or putlluc on the line at `local`. Returns the atomic status.
kernel::Node atomic_dma(int opcode, kernel::Node local, kernel::Node address);

}  // namespace synth::transform

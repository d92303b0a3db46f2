// Talking to the host from an SPU kernel.
#pragma once

#include "synth/kernel/stream.hpp"

namespace synth {

/// Waits for a word from the host, and returns it in a new uint32 variable.
Variable spu_read_in_mbox(Stream& c, Where where = Where::here());
/// Waits for room, then sends the host an integer of at most 32 bits.
void spu_write_out_mbox(Stream& c, const Term& value);

}  // namespace synth

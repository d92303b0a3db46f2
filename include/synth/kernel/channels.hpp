// An SPU's own channels. What is read comes in a new uint32 variable, and what is written is an
// integer of at most 32 bits.
#pragma once

#include "synth/kernel/stream.hpp"

namespace synth {

/// Any channel, such as spu::SPU_RdDec. The first two wait while its count is 0.
Variable spu_read_channel(Stream& c, int channel, Where where = Where::here());
void spu_write_channel(Stream& c, int channel, const Term& value);
Variable spu_channel_count(Stream& c, int channel, Where where = Where::here());

// These wait for mail, or for room.
Variable spu_read_in_mbox(Stream& c, Where where = Where::here());
void spu_write_out_mbox(Stream& c, const Term& value);
void spu_write_out_intr_mbox(Stream& c, const Term& value);
// The full entries of the inbound mailbox, and the free ones of the others
Variable spu_stat_in_mbox(Stream& c, Where where = Where::here());
Variable spu_stat_out_mbox(Stream& c, Where where = Where::here());
Variable spu_stat_out_intr_mbox(Stream& c, Where where = Where::here());

/// Waits for a write to signal register 1 or 2, and clears it.
Variable spu_read_signal(Stream& c, int number, Where where = Where::here());
Variable spu_stat_signal(Stream& c, int number, Where where = Where::here());

/// Waits for some of the events in the mask, such as spu::EVENT_IN_MBOX, and acknowledges those.
Variable spu_wait_for_event(Stream& c, const Term& mask);

}  // namespace synth

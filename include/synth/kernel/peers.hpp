// Reaching an SPU of the same run through its problem state, from the PPE or from an SPU. SPUs are
// numbered from 0, in the order of a Group and then by rank.
#pragma once

#include "synth/kernel/stream.hpp"

namespace synth {

/// To signal register 1 or 2.
void spu_send_signal(Stream& c, const Term& spu, int number, const Term& value);
/// Polls for room in the SPU's inbound mailbox. With several senders, the room may be gone.
void spu_send_mail(Stream& c, const Term& spu, const Term& value);
/// Polls for a word in the SPU's outbound mailbox.
Variable spu_receive_mail(Stream& c, const Term& spu);

/// The register at an offset such as spu::PS_STATUS.
Variable spu_read_problem_state(Stream& c, const Term& spu, int offset);
void spu_write_problem_state(Stream& c, const Term& spu, int offset, const Term& value);

/// Where main memory has the SPU's local store.
Expr spu_local_store_address(Stream& c, const Term& spu);

}  // namespace synth

// The SPU's channel instructions. Channels that only hold a value are slots, and so are the tag
// channels while the MFC is quiet. See instructions.hpp for `m`.
#pragma once

#include "semantics/spu_control.hpp"

namespace synth::semantics::spu {

namespace channels = synth::spu;
using machine::ChannelUse;

auto is_busy(auto& m) { return p::eq(m.get(slot::mfc_is_quiet), u64{0}); }

void rdch(auto& m, int rt, int channel) {
  const auto deliver = [&](const auto& value) { set_preferred(m, rt, value); };
  const auto in_full = [&] { m.use_channel(ChannelUse::read, channel, u64{0}, deliver); };
  if (channel == channels::SPU_RdSRR0) return deliver(m.get(slot::srr0));
  if (channel != channels::MFC_RdTagStat) return in_full();
  const auto status = m.get(slot::tag_status);
  m.rarely(is_busy(m) | p::eq(status, u64{0}), in_full, [&] {
    deliver(status);
    m.set(slot::tag_status, u64{0});
  });
}

void rchcnt(auto& m, int rt, int channel) {
  m.use_channel(ChannelUse::count, channel, u64{0},
                [&](const auto& count) { set_preferred(m, rt, count); });
}

void wrch(auto& m, int channel, int rs) {
  const auto value = scalar(m, rs);
  const auto in_full = [&] {
    m.use_channel(ChannelUse::write, channel, value, [](const auto&) {});
  };
  if (channel >= channels::MFC_LSA && channel <= channels::MFC_TagID)
    return m.set(slot::mfc_parameter(channel), value);
  if (channel == channels::SPU_WrSRR0) return m.set(slot::srr0, value & u64{machine::spu_pc_mask});
  if (channel == channels::MFC_WrTagMask)
    return m.rarely(is_busy(m), in_full, [&] { m.set(slot::tag_mask, value); });
  if (channel != channels::MFC_WrTagUpdate) return in_full();
  const auto mask = m.get(slot::tag_mask);
  m.rarely(is_busy(m) | p::gt(value, u64{channels::MFC_TAG_UPDATE_ALL}) | p::eq(mask, u64{0}),
           in_full, [&] {
             m.set(slot::tag_status, mask + slot::full);
             m.set(slot::tag_event, u64{1});
           });
}

}  // namespace synth::semantics::spu

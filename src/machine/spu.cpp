#include "machine/spu.hpp"

#include <utility>

#include "isa/table.hpp"
#include "machine/trap.hpp"
#include "synth/isa/spu.hpp"

namespace synth::machine {

Spu::Spu(Memory& memory, u64 text_size)
    : Core(Isa::spu, memory),
      local_store(0, spu::local_store_size, text_size, 3),
      mfc_(*this, local_store) {
  state[slot::local_store] = reinterpret_cast<u64>(local_store.data());
  state[slot::text_end] = local_store.text_end();
}

std::optional<u32> Spu::read_channel(int channel) {
  std::optional<u32> value;
  switch (channel) {
    case spu::SPU_RdSRR0: return state[slot::srr0];
    case spu::SPU_RdMachStat: return state[slot::interrupts_enabled];
    case spu::MFC_RdTagMask: return mfc_.tag_mask;
    case spu::MFC_RdTagStat: value = std::exchange(mfc_.tag_status, std::nullopt); break;
    case spu::MFC_RdAtomicStat: value = std::exchange(mfc_.atomic_status, std::nullopt); break;
    case spu::SPU_RdInMbox:
      value = in_mbox.pop();
      yield();
      break;
    default: throw Trap("channel " + isa::channel_name(channel) + " cannot be read");
  }
  if (!value) block(channel);
  return value;
}

void Spu::write_channel(int channel, u32 value) {
  switch (channel) {
    case spu::SPU_WrSRR0: state[slot::srr0] = value & 0x3FFFC; break;
    case spu::MFC_LSA: mfc_.next.local = value; break;
    case spu::MFC_EAH: mfc_.next.address_high = value; break;
    case spu::MFC_EAL: mfc_.next.address_low = value; break;
    case spu::MFC_Size: mfc_.next.size = value; break;
    case spu::MFC_TagID: mfc_.next.tag = value; break;
    case spu::MFC_Cmd:
      mfc_.enqueue(value);
      state[slot::budget] -= mfc_.next.size / 16;  // a slice full of DMA must end in time too
      break;
    case spu::MFC_WrTagMask: mfc_.tag_mask = value; break;
    case spu::MFC_WrTagUpdate: mfc_.request_tag_status(value); break;
    case spu::SPU_WrOutMbox:
      if (!out_mbox.push(value)) block(channel);
      yield();
      break;
    default: throw Trap("channel " + isa::channel_name(channel) + " cannot be written");
  }
}

u32 Spu::channel_count(int channel) const {
  switch (channel) {
    case spu::SPU_RdMachStat:
    case spu::SPU_WrSRR0:
    case spu::SPU_RdSRR0:
    case spu::MFC_LSA:
    case spu::MFC_EAH:
    case spu::MFC_EAL:
    case spu::MFC_Size:
    case spu::MFC_TagID:
    case spu::MFC_RdTagMask:
    case spu::MFC_WrTagMask:
    case spu::MFC_WrTagUpdate: return 1;
    case spu::MFC_Cmd: return Mfc::queue_depth;
    case spu::MFC_RdTagStat: return mfc_.tag_status ? 1 : 0;
    case spu::MFC_RdAtomicStat: return mfc_.atomic_status ? 1 : 0;
    case spu::SPU_WrOutMbox: return out_mbox.room();
    case spu::SPU_RdInMbox: return in_mbox.count();
    default: return 0;
  }
}

std::string Spu::awaited() const { return "channel " + isa::channel_name(blocked_on_); }

bool Spu::awaits_host() const {
  return blocked_on_ == spu::SPU_RdInMbox || blocked_on_ == spu::SPU_WrOutMbox;
}

}  // namespace synth::machine

// Translated code calls an SPU's channels in place. The slots that they use pass through memory.
#include "jit/ir_machine.hpp"

namespace synth::jit {
namespace {

namespace slot = machine::slot;

constexpr std::array changed_slots{slot::budget, slot::tag_mask, slot::tag_status, slot::tag_event,
                                   slot::mfc_is_quiet};

/// `operands` holds the value and the pc. Returns the result plus `full`, or else 0.
V128 run_channel(machine::State& state, int variant, V128 operands, V128 /*b*/, V128 /*c*/) {
  auto& spu = *reinterpret_cast<machine::Spu*>(state[slot::spu_object]);  // NOLINT(*-int-to-ptr)
  const u64 version = spu.local_store.text_version();
  try {
    const auto result = spu.use_channel(static_cast<machine::ChannelUse>(variant >> 8),
                                        variant & 0xFF, operands.words[0], operands.words[1]);
    if (spu.local_store.text_version() != version) spu.yield();
    return V128::all(result ? *result + slot::full : 0);
  } catch (...) {
    spu.held_error = std::current_exception();
    return {};
  }
}

}  // namespace

Int IrMachine::call_channel(machine::ChannelUse use, int channel, const Int& value) {
  SlotSet shared;
  for (const machine::IntSlot changed : changed_slots) shared.set(slot_of(changed));
  b_.function().changed_by_helpers |= shared;
  for (int parameter = spu::MFC_LSA; channel == spu::MFC_Cmd && parameter <= spu::MFC_TagID;
       ++parameter)
    shared.set(slot_of(slot::mfc_parameter(parameter)));
  for_each(shared & (deferred | dirty_), [&](Slot index) { store_slot(index); });
  dirty_ &= ~shared;
  const Vec operands = prim::splat<u64>(value | pc_ << 32);
  const Int result = prim::extract<u64>(
      call(run_channel, static_cast<int>(use) << 8 | channel, operands, operands, operands), 0);
  for (const machine::IntSlot changed : changed_slots) {
    writes.set(slot_of(changed));
    values[slot_of(changed)] = none;
    read(slot_of(changed));
  }
  interpret_if(prim::eq(result, u64{0}));
  return result;
}

}  // namespace synth::jit

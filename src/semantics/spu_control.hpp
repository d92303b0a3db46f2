// SPU branches and stops. See instructions.hpp for `m`.
#pragma once

#include <optional>

#include "machine/spu.hpp"
#include "semantics/spu_movement.hpp"

namespace synth::semantics::spu {

inline V128 in_preferred_slot(u64 value) { return V128::of(static_cast<u32>(value), 0, 0, 0); }

void branch(auto& m, const auto& taken, const auto& target) {
  m.branch(taken, target & u64{machine::spu_pc_mask});
}
void link(auto& m, int rt) { set(m, rt, in_preferred_slot((m.pc() + 4) & machine::spu_pc_mask)); }
auto halfword(auto& m, int n) { return p::extend<u16>(scalar(m, n)); }

void br(auto& m, int d) { branch(m, u64{1}, m.pc() + constant(d)); }
void bra(auto& m, int address) { branch(m, u64{1}, constant(address)); }
void brsl(auto& m, int rt, int d) {
  link(m, rt);
  br(m, d);
}
void brasl(auto& m, int rt, int address) {
  link(m, rt);
  bra(m, address);
}
void brz(auto& m, int rs, int d) { branch(m, p::eq(scalar(m, rs), u64{0}), m.pc() + constant(d)); }
void brnz(auto& m, int rs, int d) { branch(m, p::ne(scalar(m, rs), u64{0}), m.pc() + constant(d)); }
void brhz(auto& m, int rs, int d) {
  branch(m, p::eq(halfword(m, rs), u64{0}), m.pc() + constant(d));
}
void brhnz(auto& m, int rs, int d) {
  branch(m, p::ne(halfword(m, rs), u64{0}), m.pc() + constant(d));
}

/// Only the interpreter looks for interrupts, so it runs the forms that enable or disable them.
void indirect(auto& m, const auto& taken, const auto& target,
              std::optional<int> link_register = {}) {
  const auto go = [&] {
    if (link_register) link(m, *link_register);
    branch(m, taken, target);
  };
  if (!m.is(isa::effect::enables_interrupts | isa::effect::disables_interrupts)) return go();
  m.interpret([&](auto& /*spu*/) {
    const u64 enabled = m.is(isa::effect::enables_interrupts) ? 1 : 0;
    m.set(slot::interrupts_enabled, p::select(taken, enabled, m.get(slot::interrupts_enabled)));
    go();
  });
}

void bi(auto& m, int ra) { indirect(m, u64{1}, scalar(m, ra)); }
void bisl(auto& m, int rt, int ra) { indirect(m, u64{1}, scalar(m, ra), rt); }
void iret(auto& m, int /*unused*/) { indirect(m, u64{1}, m.get(slot::srr0)); }
void biz(auto& m, int rs, int ra) { indirect(m, p::eq(scalar(m, rs), u64{0}), scalar(m, ra)); }
void binz(auto& m, int rs, int ra) { indirect(m, p::ne(scalar(m, rs), u64{0}), scalar(m, ra)); }
void bihz(auto& m, int rs, int ra) { indirect(m, p::eq(halfword(m, rs), u64{0}), scalar(m, ra)); }
void bihnz(auto& m, int rs, int ra) { indirect(m, p::ne(halfword(m, rs), u64{0}), scalar(m, ra)); }
void bisled(auto& m, int rt, int ra) {
  m.interpret([&](auto& spu) {
    const auto count =
        spu.use_channel(machine::ChannelUse::count, synth::spu::SPU_RdEventStat, 0, m.pc());
    indirect(m, u64{count.value_or(0)}, scalar(m, ra), rt);
  });
}

void halt_if(auto& m, const auto& flag) { m.trap_if(flag, "the halt condition holds"); }
auto signed_scalar(auto& m, int n) { return p::extend<s32>(scalar(m, n)); }
void heq(auto& m, int /*unused*/, int ra, int rb) {
  halt_if(m, p::eq(scalar(m, ra), scalar(m, rb)));
}
void hgt(auto& m, int /*unused*/, int ra, int rb) {
  halt_if(m, p::gt<s64>(signed_scalar(m, ra), signed_scalar(m, rb)));
}
void hlgt(auto& m, int /*unused*/, int ra, int rb) {
  halt_if(m, p::gt(scalar(m, ra), scalar(m, rb)));
}
void heqi(auto& m, int /*unused*/, int ra, int i) {
  halt_if(m, p::eq(signed_scalar(m, ra), constant(i)));
}
void hgti(auto& m, int /*unused*/, int ra, int i) {
  halt_if(m, p::gt<s64>(signed_scalar(m, ra), constant(i)));
}
void hlgti(auto& m, int /*unused*/, int ra, int i) {
  halt_if(m, p::gt(signed_scalar(m, ra), constant(i)));
}

/// An instruction that changes only timing.
void hint(auto& /*m*/) {}
void mfspr(auto& m, int rt, int /*spr*/) { set(m, rt, V128{}); }
void stop(auto& m, int code) {
  m.interpret([code](auto& spu) { spu.stop(code); });
}

void stopd(auto& m) { stop(m, 0x3FFF); }

}  // namespace synth::semantics::spu

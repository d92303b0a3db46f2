// SPU branches, stops and channels. See instructions.hpp for `m`.
#pragma once

#include "semantics/spu_movement.hpp"

namespace synth::semantics::spu {

inline V128 in_preferred_slot(u64 value) { return V128::of(static_cast<u32>(value), 0, 0, 0); }

void branch(auto& m, const auto& taken, const auto& target) {
  m.branch(taken, target & u64{0x3FFFC});
}
void link(auto& m, int rt) { set(m, rt, in_preferred_slot((m.pc() + 4) & 0x3FFFC)); }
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
void bi(auto& m, int ra) { branch(m, u64{1}, scalar(m, ra)); }
void bisl(auto& m, int rt, int ra) {
  const auto target = scalar(m, ra);
  link(m, rt);
  branch(m, u64{1}, target);
}

void nop(auto& /*m*/) {}
void lnop(auto& /*m*/) {}
void stop(auto& m, int code) {
  m.interpret([code](auto& spu) { spu.stop(code); });
}

void rdch(auto& m, int rt, int channel) {
  m.interpret([=](auto& spu) {
    if (const auto value = spu.read_channel(channel))
      spu.state[slot::spu(rt)] = in_preferred_slot(*value);
  });
}
void rchcnt(auto& m, int rt, int channel) {
  m.interpret(
      [=](auto& spu) { spu.state[slot::spu(rt)] = in_preferred_slot(spu.channel_count(channel)); });
}
void wrch(auto& m, int channel, int rs) {
  m.interpret([=](auto& spu) { spu.write_channel(channel, spu.state[slot::spu(rs)].words[0]); });
}

}  // namespace synth::semantics::spu

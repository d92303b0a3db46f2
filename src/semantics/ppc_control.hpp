// PowerPC branches, condition logic and special registers. See instructions.hpp for `m`.
#pragma once

#include <string>

#include "machine/trap.hpp"
#include "semantics/ppc_integer.hpp"

namespace synth::semantics::ppc {

inline constexpr int ignore_condition = 16, condition_value = 8, keep_counter = 4, counter_zero = 2;

auto cr(auto& m, int bit) { return m.get(slot::cr_bit(bit)); }

template <class M>
void branch(M& m, int bo, int bi, const auto& target) {
  typename M::Int taken = 1;
  if ((bo & keep_counter) == 0) {
    const auto counter = m.get(slot::ctr) - u64{1};
    m.set(slot::ctr, counter);
    taken = (bo & counter_zero) != 0 ? p::eq(counter, u64{0}) : p::ne(counter, u64{0});
  }
  if ((bo & ignore_condition) == 0) {
    taken = taken & ((bo & condition_value) != 0 ? cr(m, bi) : cr(m, bi) ^ u64{1});
  }
  if (m.is(isa::effect::links)) m.set(slot::lr, m.pc() + 4);
  m.branch(taken, target);
}

void bc(auto& m, int bo, int bi, int bd) { branch(m, bo, bi, m.pc() + constant(bd)); }
void bca(auto& m, int bo, int bi, int bd) { branch(m, bo, bi, constant(bd)); }
void b(auto& m, int li) { bc(m, ignore_condition | keep_counter, 0, li); }
void ba(auto& m, int li) { bca(m, ignore_condition | keep_counter, 0, li); }
void bclr(auto& m, int bo, int bi) { branch(m, bo, bi, m.get(slot::lr) & ~u64{3}); }
void bcctr(auto& m, int bo, int bi) {
  branch(m, bo | keep_counter, bi, m.get(slot::ctr) & ~u64{3});
}

void set_cr(auto& m, int bit, const auto& value) { m.set(slot::cr_bit(bit), value); }
void crand(auto& m, int bt, int ba, int bb) { set_cr(m, bt, cr(m, ba) & cr(m, bb)); }
void cror(auto& m, int bt, int ba, int bb) { set_cr(m, bt, cr(m, ba) | cr(m, bb)); }
void crxor(auto& m, int bt, int ba, int bb) { set_cr(m, bt, cr(m, ba) ^ cr(m, bb)); }
void crnand(auto& m, int bt, int ba, int bb) { set_cr(m, bt, (cr(m, ba) & cr(m, bb)) ^ u64{1}); }
void crnor(auto& m, int bt, int ba, int bb) { set_cr(m, bt, (cr(m, ba) | cr(m, bb)) ^ u64{1}); }
void creqv(auto& m, int bt, int ba, int bb) { set_cr(m, bt, cr(m, ba) ^ cr(m, bb) ^ u64{1}); }
void crandc(auto& m, int bt, int ba, int bb) { set_cr(m, bt, p::and_not(cr(m, ba), cr(m, bb))); }
void crorc(auto& m, int bt, int ba, int bb) { set_cr(m, bt, cr(m, ba) | (cr(m, bb) ^ u64{1})); }
void mcrf(auto& m, int bf, int bfa) {
  for (int i = 0; i < 4; ++i) set_cr(m, 4 * bf + i, cr(m, 4 * bfa + i));
}

constexpr bool selects(int field_mask, int bit) { return (field_mask & (0x80 >> bit / 4)) != 0; }

template <class M>
void read_fields(M& m, int rt, int field_mask) {
  typename M::Int value = 0;
  for (int bit = 0; bit < 32; ++bit) {
    if (selects(field_mask, bit)) value = value | cr(m, bit) << (31 - bit);
  }
  m.set(slot::gpr(rt), value);
}
void mfcr(auto& m, int rt) { read_fields(m, rt, 0xFF); }
void mtcrf(auto& m, int field_mask, int rs) {
  for (int bit = 0; bit < 32; ++bit) {
    if (selects(field_mask, bit)) set_cr(m, bit, (r(m, rs) >> (31 - bit)) & u64{1});
  }
}

inline constexpr int spr_xer = 1, spr_lr = 8, spr_ctr = 9, spr_vrsave = 256, spr_control = 136,
                     spr_time_base = 268, spr_time_base_upper = 269, spr_version = 287;

void refuse_spr(auto& m, int spr) {
  m.interpret([spr](auto& /*ppe*/) {
    throw machine::Trap("special register " + std::to_string(spr) + " is closed to user code");
  });
}

void read_time_base(auto& m, int rt, int spr) {
  if (spr != spr_time_base && spr != spr_time_base_upper) return refuse_spr(m, spr);
  m.interpret([=](auto& ppe) {
    ppe.state[slot::gpr(rt)] = ppe.time_base() >> (spr == spr_time_base ? 0 : 32);
  });
}

void mcrxr(auto& m, int bf) {
  set_field(m, bf, m.get(slot::so), m.get(slot::ov), m.get(slot::ca), u64{0});
  for (const auto flag : {slot::so, slot::ov, slot::ca}) m.set(flag, u64{0});
}

void mfspr(auto& m, int rt, int spr) {
  switch (spr) {
    case spr_xer:
      return m.set(slot::gpr(rt), m.get(slot::so) << 31 | m.get(slot::ov) << 30 |
                                      m.get(slot::ca) << 29 | m.get(slot::xer_count));
    case spr_lr: return m.set(slot::gpr(rt), m.get(slot::lr));
    case spr_ctr: return m.set(slot::gpr(rt), m.get(slot::ctr));
    case spr_vrsave: return m.set(slot::gpr(rt), m.get(slot::vrsave));
    case spr_control:
      return m.set(slot::gpr(rt), u64{0x80C00001});  // thread 0; both enabled; running
    case spr_version: return m.set(slot::gpr(rt), u64{0x00700501});  // Linux answers this one
    default: return read_time_base(m, rt, spr);
  }
}

void mtspr(auto& m, int spr, int rs) {
  const auto value = r(m, rs);
  switch (spr) {
    case spr_xer:
      m.set(slot::so, (value >> 31) & u64{1});
      m.set(slot::ov, (value >> 30) & u64{1});
      m.set(slot::ca, (value >> 29) & u64{1});
      return m.set(slot::xer_count, value & u64{0x7F});
    case spr_lr: return m.set(slot::lr, value);
    case spr_ctr: return m.set(slot::ctr, value);
    case spr_vrsave: return m.set(slot::vrsave, p::extend<u32>(value));
    default: return refuse_spr(m, spr);
  }
}

}  // namespace synth::semantics::ppc

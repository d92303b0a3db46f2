// PowerPC floating-point instructions. See instructions.hpp for `m`.
#pragma once

#include "semantics/exact_number.hpp"
#include "semantics/ppc_integer.hpp"
#include "semantics/ppe_float.hpp"

namespace synth::semantics::ppc {

auto f(auto& m, int n) { return m.get(slot::fpr(n)); }

inline void set_field_bits(machine::State& state, int field, u32 bits) {
  for (int i = 0; i < 4; ++i) state[slot::cr_bit(4 * field + i)] = (bits >> (3 - i)) & 1;
}

/// A record form copies the top of the FPSCR, which only the interpreter keeps current.
void floating(auto& m, auto operation) {
  if (!m.is(isa::effect::records)) return operation();
  m.interpret([&](auto& ppe) {
    operation();
    set_field_bits(ppe.state, 1, ppe.state.fpscr.words[0] >> 28);
  });
}

void arithmetic(auto& m, FloatKind kind, int ft, int fa, int fb, int fc) {
  floating(m, [&] { m.ppe_arithmetic(kind, slot::fpr(ft), f(m, fa), f(m, fb), f(m, fc)); });
}

#define SYNTH_BINARY(name, op)                                                                 \
  void name(auto& m, int ft, int fa, int fb) { arithmetic(m, {FloatOp::op}, ft, fa, fb, fb); } \
  void name##s(auto& m, int ft, int fa, int fb) {                                              \
    arithmetic(m, {FloatOp::op, true}, ft, fa, fb, fb);                                        \
  }
#define SYNTH_FUSED(name, op)                             \
  void name(auto& m, int ft, int fa, int fc, int fb) {    \
    arithmetic(m, {FloatOp::op}, ft, fa, fc, fb);         \
  }                                                       \
  void name##s(auto& m, int ft, int fa, int fc, int fb) { \
    arithmetic(m, {FloatOp::op, true}, ft, fa, fc, fb);   \
  }
SYNTH_BINARY(fadd, add)
SYNTH_BINARY(fsub, sub)
SYNTH_BINARY(fmul, mul)
SYNTH_BINARY(fdiv, div)
SYNTH_FUSED(fmadd, madd)
SYNTH_FUSED(fmsub, msub)
SYNTH_FUSED(fnmadd, nmadd)
SYNTH_FUSED(fnmsub, nmsub)
#undef SYNTH_BINARY
#undef SYNTH_FUSED

void unary(auto& m, FloatKind kind, int ft, int fb) { arithmetic(m, kind, ft, fb, fb, fb); }
void fsqrt(auto& m, int ft, int fb) { unary(m, {FloatOp::sqrt}, ft, fb); }
void fsqrts(auto& m, int ft, int fb) { unary(m, {FloatOp::sqrt, true}, ft, fb); }
void frsp(auto& m, int ft, int fb) { unary(m, {FloatOp::round, true}, ft, fb); }
void fcfid(auto& m, int ft, int fb) { unary(m, {FloatOp::from_integer}, ft, fb); }
void fctid(auto& m, int ft, int fb) { unary(m, {FloatOp::to_int64}, ft, fb); }
void fctidz(auto& m, int ft, int fb) { unary(m, {FloatOp::to_int64_truncated}, ft, fb); }
void fctiw(auto& m, int ft, int fb) { unary(m, {FloatOp::to_int32}, ft, fb); }
void fctiwz(auto& m, int ft, int fb) { unary(m, {FloatOp::to_int32_truncated}, ft, fb); }

void move(auto& m, int ft, const auto& value) {
  floating(m, [&] { m.set(slot::fpr(ft), value); });
}
void fmr(auto& m, int ft, int fb) { move(m, ft, f(m, fb)); }
void fneg(auto& m, int ft, int fb) { move(m, ft, f(m, fb) ^ all<u64>(sign_bit)); }
void fabs(auto& m, int ft, int fb) { move(m, ft, f(m, fb) & all<u64>(~sign_bit)); }
void fnabs(auto& m, int ft, int fb) { move(m, ft, f(m, fb) | all<u64>(sign_bit)); }
void fsel(auto& m, int ft, int fa, int fc, int fb) {
  move(m, ft, p::select(p::ge<f64>(f(m, fa), V128{}), f(m, fc), f(m, fb)));
}

void compare_floats(auto& m, bool ordered, int field, int fa, int fb) {
  const auto bits = m.ppe_compare(ordered, f(m, fa), f(m, fb));
  set_field(m, field, bits[0], bits[1], bits[2], bits[3]);
}
void fcmpu(auto& m, int bf, int fa, int fb) { compare_floats(m, false, bf, fa, fb); }
void fcmpo(auto& m, int bf, int fa, int fb) { compare_floats(m, true, bf, fa, fb); }

void fres(auto& m, int ft, int fb) { unary(m, {FloatOp::reciprocal, true}, ft, fb); }
void frsqrte(auto& m, int ft, int fb) { unary(m, {FloatOp::reciprocal_root}, ft, fb); }

// The status register

/// `change(state, status)` may alter the FPSCR. Its summary bits then follow from the rest.
void with_status(auto& m, auto change) {
  m.interpret([&](auto& ppe) {
    u32 status = ppe.state.fpscr.words[0];
    change(ppe.state, status);
    ppe.state.fpscr.words[0] = status;
    fpscr::raise(ppe.state, 0);
    if (m.is(isa::effect::records)) set_field_bits(ppe.state, 1, ppe.state.fpscr.words[0] >> 28);
  });
}
constexpr u32 status_field(int field) { return 0xF0000000 >> 4 * field; }

void mffs(auto& m, int ft) {
  with_status(m, [=](machine::State& s, u32 status) {
    s[slot::fpr(ft)] = all<u64>(0xFFF8000000000000 | status);
  });
}
void mtfsf(auto& m, int fields, int fb) {
  with_status(m, [=](machine::State& s, u32& status) {
    for (int field = 0; field < 8; ++field) {
      if ((fields & (0x80 >> field)) != 0)
        status ^= (status ^ s[slot::fpr(fb)].words[0]) & status_field(field);
    }
  });
}
void mtfsfi(auto& m, int field, int value) {
  with_status(m, [=](machine::State& /*s*/, u32& status) {
    status ^= (status ^ value * 0x11111111U) & status_field(field);
  });
}
void mtfsb0(auto& m, int bit) {
  with_status(m, [=](machine::State& /*s*/, u32& status) { status &= ~(fpscr::FX >> bit); });
}
void mtfsb1(auto& m, int bit) {
  with_status(m, [=](machine::State& /*s*/, u32& status) {
    const u32 mask = fpscr::FX >> bit;
    status |= mask | ((mask & fpscr::exceptions & ~status) != 0 ? fpscr::FX : 0);
  });
}
void mcrfs(auto& m, int bf, int field) {
  with_status(m, [=](machine::State& s, u32& status) {
    set_field_bits(s, bf, status >> (28 - 4 * field));
    status &= ~(status_field(field) & (fpscr::exceptions | fpscr::FX));
  });
}

}  // namespace synth::semantics::ppc

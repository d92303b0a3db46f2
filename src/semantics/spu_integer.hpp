// SPU constants, integer arithmetic, logic, shifts and comparisons. See instructions.hpp for `m`.
#pragma once

#include "machine/state.hpp"
#include "semantics/lanes.hpp"

namespace synth::semantics::spu {

namespace slot = machine::slot;

auto r(auto& m, int n) { return m.get(slot::spu(n)); }
void set(auto& m, int n, const auto& value) { m.set(slot::spu(n), value); }
/// The preferred slot.
auto scalar(auto& m, int n) { return p::extract<u32>(r(m, n), 0); }

// Constants

void il(auto& m, int rt, int value) { set(m, rt, all<u32>(value)); }
void ilh(auto& m, int rt, int value) { set(m, rt, all<u16>(value)); }
void ilhu(auto& m, int rt, int value) { set(m, rt, all<u32>(static_cast<u32>(value) << 16)); }
void ila(auto& m, int rt, int value) { il(m, rt, value); }
void iohl(auto& m, int rt, int value) { set(m, rt, r(m, rt) | all<u32>(value)); }
void fsmbi(auto& m, int rt, int bits) {
  set(m, rt, V128::bytes([&](int b) { return -((bits >> (15 - b)) & 1); }));
}

// Lane operations that have both a register and an immediate form

template <class T>
auto subtract_from(const auto& a, const auto& b) {
  return p::sub<T>(b, a);
}
template <class T>
auto both(const auto& a, const auto& b) {
  return a & b;
}
template <class T>
auto either(const auto& a, const auto& b) {
  return a | b;
}
template <class T>
auto differing(const auto& a, const auto& b) {
  return a ^ b;
}
// A shift count has one bit more than the lane needs. A right shift's is negated.
template <class T>
auto shift_left(const auto& a, const auto& count) {
  return p::shl<T>(a, count & all<T>(16 * sizeof(T) - 1));
}
template <class T>
auto shift_right(const auto& a, const auto& count) {
  return p::shr<T>(a, p::sub<T>(V128{}, count) & all<T>(16 * sizeof(T) - 1));
}

#define SYNTH_RR(name, operation, T) \
  void name(auto& m, int rt, int ra, int rb) { set(m, rt, operation<T>(r(m, ra), r(m, rb))); }
#define SYNTH_RI(name, operation, T) \
  void name(auto& m, int rt, int ra, int i) { set(m, rt, operation<T>(r(m, ra), all<T>(i))); }
#define SYNTH_RR_RI(name, operation, T) SYNTH_RR(name, operation, T) SYNTH_RI(name##i, operation, T)
#define SYNTH_COMPARE(name, operation, sign) \
  SYNTH_RR_RI(name, operation, sign##32)     \
  SYNTH_RR_RI(name##h, operation, sign##16)  \
  SYNTH_RR_RI(name##b, operation, sign##8)
#define SYNTH_LOGIC(name, stem, operation) \
  SYNTH_RR(name, operation, u32)           \
  SYNTH_RI(stem##i, operation, u32)        \
  SYNTH_RI(stem##hi, operation, u16)       \
  SYNTH_RI(stem##bi, operation, u8)
SYNTH_RR_RI(a, p::add, u32)
SYNTH_RR_RI(ah, p::add, u16)
SYNTH_RR_RI(sf, subtract_from, u32)
SYNTH_RR_RI(sfh, subtract_from, u16)
SYNTH_RR_RI(mpy, multiply_low_halves, s32)
SYNTH_RR_RI(mpyu, multiply_low_halves, u32)
SYNTH_RR(mpyhh, multiply_high_halves, s32)
SYNTH_RR(mpyhhu, multiply_high_halves, u32)
SYNTH_LOGIC(and_, and, both)
SYNTH_LOGIC(or_, or, either)
SYNTH_LOGIC(xor_, xor, differing)
SYNTH_RR(andc, p::and_not, u64)
SYNTH_RR_RI(shl, shift_left, u32)
SYNTH_RR_RI(shlh, shift_left, u16)
SYNTH_RR_RI(rot, p::rotl, u32)
SYNTH_RR_RI(roth, p::rotl, u16)
SYNTH_RR_RI(rotm, shift_right, u32)
SYNTH_RR_RI(rothm, shift_right, u16)
SYNTH_RR_RI(rotma, shift_right, s32)
SYNTH_RR_RI(rotmah, shift_right, s16)
SYNTH_COMPARE(ceq, p::eq, u)
SYNTH_COMPARE(cgt, p::gt, s)
SYNTH_COMPARE(clgt, p::gt, u)
#undef SYNTH_LOGIC
#undef SYNTH_COMPARE
#undef SYNTH_RR_RI
#undef SYNTH_RI
#undef SYNTH_RR

void orc(auto& m, int rt, int ra, int rb) { set(m, rt, r(m, ra) | ~r(m, rb)); }
void nand(auto& m, int rt, int ra, int rb) { set(m, rt, ~(r(m, ra) & r(m, rb))); }
void nor(auto& m, int rt, int ra, int rb) { set(m, rt, ~(r(m, ra) | r(m, rb))); }
void eqv(auto& m, int rt, int ra, int rb) { set(m, rt, ~(r(m, ra) ^ r(m, rb))); }
void selb(auto& m, int rt, int ra, int rb, int rc) {
  set(m, rt, p::select(r(m, rc), r(m, rb), r(m, ra)));
}

// Carries. A subtraction is b + ~a + 1, so "no borrow" is its carry.

auto carry_in(auto& m, int rt) { return r(m, rt) & all<u32>(1); }
auto sum(const auto& x, const auto& y, const auto& carry) {
  return p::add<u32>(p::add<u32>(x, y), carry);
}
auto carry_out(const auto& x, const auto& y, const auto& carry) {
  return p::shr<u32>((x & y) | p::and_not(x | y, sum(x, y, carry)), all<u32>(31));
}

void addx(auto& m, int rt, int ra, int rb) { set(m, rt, sum(r(m, ra), r(m, rb), carry_in(m, rt))); }
void sfx(auto& m, int rt, int ra, int rb) { set(m, rt, sum(~r(m, ra), r(m, rb), carry_in(m, rt))); }
void cg(auto& m, int rt, int ra, int rb) {
  set(m, rt, p::gt<u32>(r(m, ra), p::add<u32>(r(m, ra), r(m, rb))) & all<u32>(1));
}
void cgx(auto& m, int rt, int ra, int rb) {
  set(m, rt, carry_out(r(m, ra), r(m, rb), carry_in(m, rt)));
}
void bg(auto& m, int rt, int ra, int rb) {
  set(m, rt, p::ge<u32>(r(m, rb), r(m, ra)) & all<u32>(1));
}
void bgx(auto& m, int rt, int ra, int rb) {
  set(m, rt, carry_out(~r(m, ra), r(m, rb), carry_in(m, rt)));
}

// The remaining multiplications

void mpya(auto& m, int rt, int ra, int rb, int rc) {
  set(m, rt, p::add<u32>(multiply_low_halves<s32>(r(m, ra), r(m, rb)), r(m, rc)));
}
void mpyh(auto& m, int rt, int ra, int rb) {
  set(m, rt, p::mul<u32>(r(m, ra) & all<u32>(0xFFFF0000), r(m, rb)));
}
void mpys(auto& m, int rt, int ra, int rb) {
  set(m, rt, high_half<s32>(multiply_low_halves<s32>(r(m, ra), r(m, rb))));
}
void mpyhha(auto& m, int rt, int ra, int rb) {
  set(m, rt, p::add<u32>(multiply_high_halves<s32>(r(m, ra), r(m, rb)), r(m, rt)));
}
void mpyhhau(auto& m, int rt, int ra, int rb) {
  set(m, rt, p::add<u32>(multiply_high_halves<u32>(r(m, ra), r(m, rb)), r(m, rt)));
}

// Sign extension

void xsbh(auto& m, int rt, int ra) { set(m, rt, low_half<s16>(r(m, ra))); }
void xshw(auto& m, int rt, int ra) { set(m, rt, low_half<s32>(r(m, ra))); }
void xswd(auto& m, int rt, int ra) {
  const auto low_words = pick_bytes(r(m, ra), byte_numbers() | all<u8>(4));
  set(m, rt, p::shr<s32>(low_words, V128::of(31, 0, 31, 0)));
}

// Bytes and bits

void clz(auto& m, int rt, int ra) { set(m, rt, p::leading_zeros<u32>(r(m, ra))); }
void cntb(auto& m, int rt, int ra) {
  const V128 counts = V128::from(V128::Lanes<u8>{0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4});
  const auto count = [&](const auto& x) { return p::shuffle(counts, x & all<u8>(15)); };
  set(m, rt, p::add<u8>(count(r(m, ra)), count(p::shr<u16>(r(m, ra), all<u16>(4)))));
}
void avgb(auto& m, int rt, int ra, int rb) { set(m, rt, p::average<u8>(r(m, ra), r(m, rb))); }
void absdb(auto& m, int rt, int ra, int rb) {
  set(m, rt, p::sub<u8>(p::max<u8>(r(m, ra), r(m, rb)), p::min<u8>(r(m, ra), r(m, rb))));
}
void sumb(auto& m, int rt, int ra, int rb) {
  set(m, rt,
      p::shl<u32>(sum_bytes<u16, u32>(r(m, rb)), all<u32>(16)) | sum_bytes<u16, u32>(r(m, ra)));
}

}  // namespace synth::semantics::spu

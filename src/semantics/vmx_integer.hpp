// VMX integer arithmetic, logic and comparisons. See instructions.hpp for `m`.
#pragma once

#include "semantics/ppc_integer.hpp"

namespace synth::semantics::ppc {

auto v(auto& m, int n) { return m.get(slot::vr(n)); }
void set_v(auto& m, int n, const auto& value) { m.set(slot::vr(n), value); }

/// A record form tells in cr6 whether all lanes or none are set.
void comparison(auto& m, int vt, const auto& mask) {
  set_v(m, vt, mask);
  if (!m.is(isa::effect::records)) return;
  const auto bits = p::sign_bits(mask);
  set_field(m, 6, p::eq(bits, u64{0xFFFF}), u64{0}, p::eq(bits, u64{0}), u64{0});
}

// A shift looks at only as many bits of its count as the lane needs.
template <class T>
auto shift_left(const auto& a, const auto& count) {
  return p::shl<T>(a, count & all<T>(8 * sizeof(T) - 1));
}
template <class T>
auto shift_right(const auto& a, const auto& count) {
  return p::shr<T>(a, count & all<T>(8 * sizeof(T) - 1));
}

/// Takes a result, and a vector that is not zero if the result was clamped.
void set_saturated(auto& m, int vt, const auto& outcome) {
  set_v(m, vt, outcome.first);
  m.set(slot::saturated, m.get(slot::saturated) | outcome.second);
}
template <class T>
auto saturated_sum(const auto& a, const auto& b) {
  const auto sum = p::add_saturated<T>(a, b);
  return std::pair(sum, sum ^ p::add<T>(a, b));
}
template <class T>
auto saturated_difference(const auto& a, const auto& b) {
  const auto difference = p::sub_saturated<T>(a, b);
  return std::pair(difference, difference ^ p::sub<T>(a, b));
}
/// Limits lanes of type T to the range of Narrow.
template <class T, class Narrow>
auto clamped(const auto& x) {
  using Limits = std::numeric_limits<Narrow>;
  const auto limited = p::min<T>(p::max<T>(x, all<T>(Limits::min())), all<T>(Limits::max()));
  return std::pair(limited, limited ^ x);
}

#define SYNTH_VX(name, write, operation) \
  void name(auto& m, int vt, int va, int vb) { write(m, vt, operation(v(m, va), v(m, vb))); }
#define SYNTH_SIZES(stem, suffix, write, operation, sign) \
  SYNTH_VX(stem##b##suffix, write, operation<sign##8>)    \
  SYNTH_VX(stem##h##suffix, write, operation<sign##16>)   \
  SYNTH_VX(stem##w##suffix, write, operation<sign##32>)
SYNTH_SIZES(vaddu, m, set_v, p::add, u)
SYNTH_SIZES(vsubu, m, set_v, p::sub, u)
SYNTH_SIZES(vmaxu, , set_v, p::max, u)
SYNTH_SIZES(vmaxs, , set_v, p::max, s)
SYNTH_SIZES(vminu, , set_v, p::min, u)
SYNTH_SIZES(vmins, , set_v, p::min, s)
SYNTH_SIZES(vrl, , set_v, p::rotl, u)
SYNTH_SIZES(vsl, , set_v, shift_left, u)
SYNTH_SIZES(vsr, , set_v, shift_right, u)
SYNTH_SIZES(vsra, , set_v, shift_right, s)
SYNTH_SIZES(vcmpequ, , comparison, p::eq, u)
SYNTH_SIZES(vcmpgtu, , comparison, p::gt, u)
SYNTH_SIZES(vcmpgts, , comparison, p::gt, s)
SYNTH_SIZES(vavgu, , set_v, p::average, u)
SYNTH_SIZES(vavgs, , set_v, p::average, s)
SYNTH_SIZES(vaddu, s, set_saturated, saturated_sum, u)
SYNTH_SIZES(vadds, s, set_saturated, saturated_sum, s)
SYNTH_SIZES(vsubu, s, set_saturated, saturated_difference, u)
SYNTH_SIZES(vsubs, s, set_saturated, saturated_difference, s)
SYNTH_VX(vmuleub, set_v, multiply_high_halves<u16>)
SYNTH_VX(vmulesb, set_v, multiply_high_halves<s16>)
SYNTH_VX(vmuleuh, set_v, multiply_high_halves<u32>)
SYNTH_VX(vmulesh, set_v, multiply_high_halves<s32>)
SYNTH_VX(vmuloub, set_v, multiply_low_halves<u16>)
SYNTH_VX(vmulosb, set_v, multiply_low_halves<s16>)
SYNTH_VX(vmulouh, set_v, multiply_low_halves<u32>)
SYNTH_VX(vmulosh, set_v, multiply_low_halves<s32>)
SYNTH_VX(vandc, set_v, p::and_not)
#undef SYNTH_SIZES
#undef SYNTH_VX

void vand(auto& m, int vt, int va, int vb) { set_v(m, vt, v(m, va) & v(m, vb)); }
void vor(auto& m, int vt, int va, int vb) { set_v(m, vt, v(m, va) | v(m, vb)); }
void vxor(auto& m, int vt, int va, int vb) { set_v(m, vt, v(m, va) ^ v(m, vb)); }
void vnor(auto& m, int vt, int va, int vb) { set_v(m, vt, ~(v(m, va) | v(m, vb))); }
void vsel(auto& m, int vt, int va, int vb, int vc) {
  set_v(m, vt, p::select(v(m, vc), v(m, vb), v(m, va)));
}

void vaddcuw(auto& m, int vt, int va, int vb) {
  set_v(m, vt, p::gt<u32>(v(m, va), ~v(m, vb)) & all<u32>(1));
}
void vsubcuw(auto& m, int vt, int va, int vb) {
  set_v(m, vt, p::ge<u32>(v(m, va), v(m, vb)) & all<u32>(1));
}

// The status register. A change of NJ changes how code is translated.

void mfvscr(auto& m, int vt) {
  const auto saturated =
      p::ne(p::sign_bits(p::eq<u8>(m.get(slot::saturated), V128{})), u64{0xFFFF});
  const auto status = saturated | u64{m.non_java() ? 0x10000U : 0};
  set_v(m, vt, p::splat<u32>(status) & V128::of(0, 0, 0, ~0U));
}
void mtvscr(auto& m, int vb) {
  m.interpret([vb](auto& ppe) {
    const u32 status = ppe.state[slot::vr(vb)].words[3];
    ppe.state[slot::saturated] = all<u32>(status & 1);
    ppe.state[slot::non_java] = (status >> 16) & 1;
  });
}

}  // namespace synth::semantics::ppc

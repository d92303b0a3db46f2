// VMX floating point. See instructions.hpp for `m`.
#pragma once

#include "semantics/vmx_integer.hpp"

namespace synth::semantics::ppc {

inline V128 float_signs() { return all<u32>(0x80000000); }

/// With VSCR[NJ] set, a denormal becomes a zero of the same sign.
template <class M>
typename M::Vec flushed(M& m, const typename M::Vec& x) {
  if (!m.non_java()) return x;
  return p::and_not(x, p::and_not(p::eq<u32>(x & all<u32>(0x7F800000), V128{}), float_signs()));
}
auto vf(auto& m, int n) { return flushed(m, v(m, n)); }

/// Hosts disagree about NaNs. VMX takes the first NaN operand, made quiet, or else 0x7FC00000.
template <class M>
void float_result(M& m, int vt, const typename M::Vec& x, const auto& first, const auto& second,
                  const auto& third) {
  const auto nan_lanes = p::ne<f32>(x, x);
  const auto exact = m.repair(x, nan_lanes, [&] {
    const auto pick = [](const auto& y, const auto& other) {
      return p::select(p::ne<f32>(y, y), y, other);
    };
    const auto nan = pick(first, pick(second, pick(third, V128{}))) | all<u32>(0x7FC00000);
    return p::select(nan_lanes, nan, x);
  });
  set_v(m, vt, flushed(m, exact));
}

void binary_float(auto& m, int vt, int va, int vb, auto operation) {
  const auto a = vf(m, va);
  const auto b = vf(m, vb);
  float_result(m, vt, operation(a, b), a, b, V128{});
}

void vaddfp(auto& m, int vt, int va, int vb) {
  binary_float(m, vt, va, vb, [](const auto& a, const auto& b) { return p::add<f32>(a, b); });
}
void vsubfp(auto& m, int vt, int va, int vb) {
  binary_float(m, vt, va, vb, [](const auto& a, const auto& b) { return p::sub<f32>(a, b); });
}
/// Taking both orders makes -0 less than +0, and keeps a NaN.
auto minimum(const auto& a, const auto& b) { return p::min<f32>(a, b) | p::min<f32>(b, a); }
void vmaxfp(auto& m, int vt, int va, int vb) {
  binary_float(m, vt, va, vb, [](const auto& a, const auto& b) {
    return minimum(a ^ float_signs(), b ^ float_signs()) ^ float_signs();
  });
}
void vminfp(auto& m, int vt, int va, int vb) {
  binary_float(m, vt, va, vb, [](const auto& a, const auto& b) { return minimum(a, b); });
}

void vmaddfp(auto& m, int vt, int va, int vc, int vb) {
  const auto a = vf(m, va);
  const auto b = vf(m, vb);
  const auto c = vf(m, vc);
  float_result(m, vt, p::fma<f32>(a, c, b), a, b, c);
}
void vnmsubfp(auto& m, int vt, int va, int vc, int vb) {
  const auto a = vf(m, va);
  const auto b = vf(m, vb);
  const auto c = vf(m, vc);
  float_result(m, vt, p::fma<f32>(a, c, b ^ float_signs()) ^ float_signs(), a, b, c);
}

void vcmpeqfp(auto& m, int vt, int va, int vb) {
  comparison(m, vt, p::eq<f32>(vf(m, va), vf(m, vb)));
}
void vcmpgefp(auto& m, int vt, int va, int vb) {
  comparison(m, vt, p::ge<f32>(vf(m, va), vf(m, vb)));
}
void vcmpgtfp(auto& m, int vt, int va, int vb) {
  comparison(m, vt, p::gt<f32>(vf(m, va), vf(m, vb)));
}

void vcmpbfp(auto& m, int vt, int va, int vb) {
  const auto a = vf(m, va);
  const auto bound = vf(m, vb);
  const auto outside = p::and_not(float_signs(), p::ge<f32>(bound, a)) |
                       p::and_not(all<u32>(0x40000000), p::ge<f32>(a, bound ^ float_signs()));
  set_v(m, vt, outside);
  if (!m.is(isa::effect::records)) return;
  set_field(m, 6, u64{0}, u64{0}, p::eq(p::sign_bits(p::eq<u32>(outside, V128{})), u64{0xFFFF}),
            u64{0});
}

void unary_float(auto& m, int vt, int vb, auto operation) {
  const auto b = vf(m, vb);
  float_result(m, vt, operation(b), b, V128{}, V128{});
}
void vrfin(auto& m, int vt, int vb) {
  unary_float(m, vt, vb, [](const auto& x) { return p::round_nearest(x); });
}
void vrfiz(auto& m, int vt, int vb) {
  unary_float(m, vt, vb, [](const auto& x) { return p::round_to_zero(x); });
}
void vrfip(auto& m, int vt, int vb) {
  unary_float(m, vt, vb, [](const auto& x) { return p::round_up(x); });
}
void vrfim(auto& m, int vt, int vb) {
  unary_float(m, vt, vb, [](const auto& x) { return p::round_down(x); });
}

// The estimates use no estimate instruction of the host, since those differ between makers.
void vrefp(auto& m, int vt, int vb) {
  unary_float(m, vt, vb, [](const auto& x) { return p::div<f32>(all<f32>(1), x); });
}
void vrsqrtefp(auto& m, int vt, int vb) {
  unary_float(m, vt, vb, [](const auto& x) { return p::div<f32>(all<f32>(1), p::sqrt<f32>(x)); });
}

/// A Helper. Rounding a double's result hides the last bits, in which C libraries differ.
inline V128 exponential(machine::State& /*state*/, int logarithm, V128 a, V128 /*b*/, V128 /*c*/) {
  auto lanes = a.lanes<f32>();
  for (f32& x : lanes) x = static_cast<f32>(logarithm != 0 ? std::log2(f64{x}) : std::exp2(f64{x}));
  return V128::from(lanes);
}
void vexptefp(auto& m, int vt, int vb) {
  unary_float(m, vt, vb, [&](const auto& x) { return m.call(exponential, 0, x); });
}
void vlogefp(auto& m, int vt, int vb) {
  unary_float(m, vt, vb, [&](const auto& x) { return m.call(exponential, 1, x); });
}

// Conversions, scaled by a power of two

inline V128 power_of_two(int exponent) { return all<u32>((127 + exponent) << 23); }
void vcfsx(auto& m, int vt, int vb, int scale) {
  set_v(m, vt, p::mul<f32>(p::to_float(v(m, vb)), power_of_two(-scale)));
}
void vcfux(auto& m, int vt, int vb, int scale) {
  const auto whole = p::fma<f32>(p::to_float(high_half<u32>(v(m, vb))), power_of_two(16),
                                 p::to_float(low_half<u32>(v(m, vb))));
  set_v(m, vt, p::mul<f32>(whole, power_of_two(-scale)));
}
template <class T>
void to_integers(auto& m, int vt, int vb, int scale) {
  set_saturated(
      m, vt,
      scaled_integers<T>(v(m, vb) & p::eq<f32>(v(m, vb), v(m, vb)), scale));  // a NaN gives 0
}
void vctsxs(auto& m, int vt, int vb, int scale) { to_integers<s32>(m, vt, vb, scale); }
void vctuxs(auto& m, int vt, int vb, int scale) { to_integers<u32>(m, vt, vb, scale); }

}  // namespace synth::semantics::ppc

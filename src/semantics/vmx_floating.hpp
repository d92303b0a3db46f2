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
// Taking both orders makes +0 greater than -0, and keeps a NaN.
void vmaxfp(auto& m, int vt, int va, int vb) {
  binary_float(m, vt, va, vb, [](const auto& a, const auto& b) {
    return (p::max<f32>(a, b) & p::max<f32>(b, a)) | p::ne<f32>(a, a) | p::ne<f32>(b, b);
  });
}
void vminfp(auto& m, int vt, int va, int vb) {
  binary_float(m, vt, va, vb,
               [](const auto& a, const auto& b) { return p::min<f32>(a, b) | p::min<f32>(b, a); });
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

}  // namespace synth::semantics::ppc

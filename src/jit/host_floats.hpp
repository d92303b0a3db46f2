// Guest float operations as the host's own, for the code that then guards them.
#pragma once

#include <map>

#include "jit/values.hpp"
#include "semantics/ppe_float.hpp"
#include "semantics/spu_float.hpp"

namespace synth::jit {

template <class T>
V128 signs() {
  return prim::all<T>(-0.0);
}

template <class T>
Vec magnitude(const Vec& x) {
  return x & ~signs<T>();
}

template <class T>
Vec is_zero(const Vec& x) {
  return prim::eq<T>(x, V128{});
}

/// Between the guest's doublewords and the host's.
inline Vec swap_words(const Vec& x) {
  return prim::shuffle(x, V128::of(0x07060504, 0x03020100, 0x0F0E0D0C, 0x0B0A0908));
}

/// An ordinary float has an exponent in the middle half of the range, so its top two bits differ.
template <class T>
V128 ordinary_flag() {
  return prim::all<prim::Bits<T>>(u64{1} << (8 * sizeof(T) - 2));
}
/// That flag is set in the ordinary lanes.
template <class T>
Vec ordinary_bit(const Vec& x) {
  return prim::add<prim::Bits<T>>(x, prim::all<prim::Bits<T>>(u64{1} << (8 * sizeof(T) - 3)));
}

/// The top two bits of the exponent.
template <class T>
V128 exponent_top() {
  return prim::all<prim::Bits<T>>(u64{3} << (8 * sizeof(T) - 3));
}
/// A moderate float has an exponent in the middle quarter. Those bits are clear in its lanes.
template <class T>
Vec moderation(const Vec& x) {
  return prim::add<prim::Bits<T>>(x, prim::all<prim::Bits<T>>(u64{5} << (8 * sizeof(T) - 4)));
}

template <class T>
Vec host_result(semantics::FloatOp op, const Vec& a, const Vec& b, const Vec& c) {
  namespace p = prim;
  using semantics::FloatOp;
  switch (op) {
    case FloatOp::add: return p::add<T>(a, b);
    case FloatOp::sub: return p::sub<T>(a, b);
    case FloatOp::mul: return p::mul<T>(a, b);
    case FloatOp::div: return p::div<T>(a, b);
    case FloatOp::sqrt: return p::sqrt<T>(a);
    case FloatOp::madd: return p::fma<T>(a, b, c);
    case FloatOp::msub: return p::fma<T>(a, b, c ^ signs<T>());
    case FloatOp::nmadd: return p::fma<T>(a, b, c) ^ signs<T>();
    case FloatOp::nmsub: return p::fma<T>(a, b, c ^ signs<T>()) ^ signs<T>();
    default: return p::to_single(a);
  }
}

template <class T = f32>
Vec host_result(semantics::SpuFloatOp op, const Vec& a, const Vec& b, const Vec& c) {
  using semantics::FloatOp;
  constexpr std::array host_ops{FloatOp::add,  FloatOp::sub,  FloatOp::mul,
                                FloatOp::madd, FloatOp::msub, FloatOp::madd};
  return host_result<T>(host_ops[static_cast<int>(op)],
                        op == semantics::SpuFloatOp::nmsub ? a ^ signs<T>() : a, b, c);
}

/// By the size of a vector: the greatest of each word so far.
using Greatest = std::map<int, Vec>;
inline void note_greatest(Greatest& greatest, Builder& b, const Vec& words) {
  const auto [entry, added] = greatest.try_emplace(b[words.in(b)].size, words);
  if (!added) entry->second = prim::max<u32>(words, entry->second);
}

/// For the magnitudes of singles. Rounding towards zero, an overflow ends at the largest finite
/// one.
inline Vec is_beyond_range(const Vec& size) {
  return prim::gt<u32>(size, prim::all<u32>(0x7F7FFFFE));
}

/// The doubles that are singles, other than denormals and signalling NaNs.
inline Vec fits_single(const Vec& x) {
  namespace p = prim;
  const Vec size = magnitude<f64>(x);
  const Vec in_range = p::ge<f64>(p::all<f64>(std::numeric_limits<f32>::max()), size) &
                       p::ge<f64>(size, p::all<f64>(std::numeric_limits<f32>::min()));
  const Vec short_enough = p::eq<u64>(x & p::all<u64>((1 << 29) - 1), V128{});
  const Vec is_special = p::eq<u64>(size, p::all<f64>(std::numeric_limits<f64>::infinity())) |
                         p::gt<s64>(size, p::all<u64>(0x7FF7FFFFFFFFFFFF));
  return ((in_range | is_special) & short_enough) | p::eq<u64>(size, V128{});
}

}  // namespace synth::jit

#include "semantics/spu_float.hpp"

#include <cmath>

namespace synth::semantics {
namespace {

constexpr u32 overflow = 4, underflow = 2, differs_from_ieee = 1;
constexpr u32 sign = 0x80000000;
constexpr u64 rebias = u64{1023 - 127} << 52;

/// Exponent 0 is zero, and exponent 255 is an ordinary one. A double holds all of these.
f64 unpack(u32 x, u32& flags) {
  const u32 size = x & ~sign;
  if (size - 1 < 0x7FFFFF || size >= 0x7F800000) flags |= differs_from_ieee;
  if (size < 0x800000) return 0;
  return std::bit_cast<f64>(u64{x & sign} << 32 | ((u64{size} << 29) + rebias));
}

u32 truncate(u64 bits, u32& flags) {
  const u64 size = bits << 1 >> 1;
  if (size == 0) return 0;
  if (size < rebias + (u64{1} << 52)) {
    flags |= underflow | differs_from_ieee;
    return 0;
  }
  const u64 single = (size - rebias) >> 29;
  if (single >= 0x7F800000) flags |= differs_from_ieee | (single >= sign ? overflow : 0);
  return (static_cast<u32>(bits >> 32) & sign) | static_cast<u32>(std::min<u64>(single, ~sign));
}

u32 multiply_add(u32 a, u32 b, u32 c, u32& flags) {
  f64 big = unpack(a, flags) * unpack(b, flags);  // 48 bits: exact
  f64 small = unpack(c, flags);
  if (std::abs(big) < std::abs(small)) std::swap(big, small);
  const f64 sum = big + small;
  const f64 lost = small - (sum - big);
  // If the host rounded away from zero, the true sum lies just inside it.
  const bool overshot = lost != 0 && (lost < 0) != (sum < 0);
  return truncate(std::bit_cast<u64>(sum) - (overshot ? 1 : 0), flags);
}

}  // namespace

V128 spu_single(machine::State& state, int variant, V128 a, V128 b, V128 c) {
  const V128 one = V128::all<f32>(1);
  const V128 signs = V128::all(sign);
  switch (static_cast<SpuFloatOp>(variant)) {
    case SpuFloatOp::add: c = b, b = one; break;
    case SpuFloatOp::sub: c = b ^ signs, b = one; break;
    case SpuFloatOp::mul: c = {}; break;
    case SpuFloatOp::madd: break;
    case SpuFloatOp::msub: c = c ^ signs; break;
    case SpuFloatOp::nmsub: a = a ^ signs; break;
  }
  V128 result;
  for (int slot = 0; slot < 4; ++slot) {
    u32 flags = 0;
    result.words[slot] = multiply_add(a.words[slot], b.words[slot], c.words[slot], flags);
    state.fpscr.words[slot] |= flags;
  }
  return result;
}

}  // namespace synth::semantics

#include "semantics/spu_float.hpp"

#include <cmath>

#include "support/float_mode.hpp"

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

/// A table entry: a line through `curve` over the 32nd of [1, 2) that `index` picks. The hardware's
/// own entries are not published. `fi` multiplies the step by the low 19 bits of its operand, the
/// top one of which is also the lowest bit of the index.
u32 line_through(u32 index, auto curve) {
  const f64 left = 1 + index / 32.0;
  const f64 drop = curve(left) - curve(left + 1 / 32.0);
  const f64 sag = curve(left) - drop / 2 - curve(left + 1 / 64.0);
  const f64 step = std::min(std::round(2 * drop * 8192), 1023.0);
  const f64 base = std::round((curve(left) - sag / 2 - 1) * 8192 + (index % 2) * step / 2);
  return static_cast<u32>(std::min(base, 8191.0)) << 10 | static_cast<u32>(step);
}

struct EstimateTables {
  std::array<u32, 32> reciprocal{};
  std::array<u32, 64> root{};  // by the exponent's low bit too

  EstimateTables() {
    const FloatMode float_mode;
    for (u32 i = 0; i < 32; ++i) {
      reciprocal[i] = line_through(i, [](f64 x) { return 2 / x; });
      root[i] = line_through(i, [](f64 x) { return 2 / std::sqrt(2 * x); });
      root[32 + i] = line_through(i, [](f64 x) { return 2 / std::sqrt(x); });
    }
  }
};
const EstimateTables tables;

u32 estimate(SpuEstimate kind, u32 a, u32 b, u32& flags) {
  const u32 exponent = (a >> 23) & 0xFF;
  if (kind == SpuEstimate::interpolate) {
    const f64 fraction = ((b >> 10) & 0x1FFF) * 0x1p-13 - (b & 0x3FF) * f64(a & 0x7FFFF) * 0x1p-32;
    return truncate(std::bit_cast<u64>(unpack(b & 0xFF800000, flags) * (1 + fraction)), flags);
  }
  if (kind == SpuEstimate::reciprocal) {
    const u32 scaled = exponent == 0 ? 255 : 253 - std::min(exponent, 253U);
    return (a & sign) | scaled << 23 | tables.reciprocal[(a >> 18) % 32];
  }
  return (exponent == 0 ? 255 : 190 - (exponent + 1) / 2) << 23 | tables.root[(a >> 18) % 64];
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

V128 spu_estimate(machine::State& state, int variant, V128 a, V128 b, V128 /*c*/) {
  const auto kind = static_cast<SpuEstimate>(variant);
  V128 result;
  for (int slot = 0; slot < 4; ++slot) {
    u32 flags = 0;
    result.words[slot] = estimate(kind, a.words[slot], b.words[slot], flags);
    state.fpscr.words[slot] |= flags;
    const bool divides_by_zero =
        kind != SpuEstimate::interpolate && (a.words[slot] & 0x7F800000) == 0;
    if (divides_by_zero) state.fpscr.words[3] |= 0x800U >> slot;
  }
  return result;
}

V128 spu_underflow(machine::State& state, int /*variant*/, V128 a, V128 b, V128 /*c*/) {
  state.fpscr = state.fpscr | (b & V128::all(underflow | differs_from_ieee));
  return a & ~b;
}

}  // namespace synth::semantics

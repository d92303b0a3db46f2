#include "semantics/spu_float.hpp"

#include <cmath>

#include "support/float_mode.hpp"

namespace synth::semantics {
namespace {

using namespace spu_status;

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

EstimateTable make_table(bool of_roots) {
  const FloatMode float_mode;
  std::array<std::array<V128::Lanes<u8>, 4>, 3> planes{};
  for (u32 i = 0; i < (of_roots ? 64 : 32); ++i) {
    // A root's entry depends on the exponent's low bit too.
    const u32 entry = line_through(
        i % 32, [&](f64 x) { return 2 / (of_roots ? std::sqrt(i < 32 ? 2 * x : x) : x); });
    for (u32 byte = 0; byte < 3; ++byte) planes[byte][i / 16][i % 16] = entry >> 8 * byte;
  }
  return std::bit_cast<EstimateTable>(planes);
}

const std::array estimate_tables{make_table(false), make_table(true)};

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

const EstimateTable& estimate_table(bool of_roots) { return estimate_tables[of_roots ? 1 : 0]; }

V128 spu_divide_by_zero(machine::State& state, int /*variant*/, V128 a, V128 b, V128 /*c*/) {
  for (int slot = 0; slot < 4; ++slot) state.fpscr.words[3] |= b.words[slot] & (0x800U >> slot);
  return a;
}

V128 spu_scale_estimate(machine::State& state, int /*variant*/, V128 a, V128 b, V128 c) {
  V128 result;
  for (int slot = 0; slot < 4; ++slot) {
    u32 flags = 0;
    const f64 significand = (c.words[slot] != 0 ? 0 : 1) + b.words[slot] * 0x1p-32;
    result.words[slot] =
        truncate(std::bit_cast<u64>(unpack(a.words[slot], flags) * significand), flags);
    state.fpscr.words[slot] |= flags;
  }
  return result;
}

V128 spu_underflow(machine::State& state, int /*variant*/, V128 a, V128 b, V128 /*c*/) {
  state.fpscr = state.fpscr | (b & V128::all(underflow | differs_from_ieee));
  return a & ~b;
}

}  // namespace synth::semantics

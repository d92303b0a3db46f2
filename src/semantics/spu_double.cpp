// The SPU's double precision: IEEE, except that denormal operands are zeros and there is one NaN.
#include "semantics/ieee.hpp"

#include "semantics/primitives.hpp"
#include "semantics/spu_float.hpp"

namespace synth::semantics {
namespace {

constexpr u32 overflow = 0x2000, underflow = 0x1000, invalid = 0x400, nan_operand = 0x200,
              denormal_operand = 0x100;

u64 doubleword(V128 x, int slot) { return u64{x.words[2 * slot]} << 32 | x.words[2 * slot + 1]; }

/// Applies `compute(slot, flags)` to both slots.
V128 each_slot(machine::State& state, auto compute) {
  V128 result;
  for (int slot = 0; slot < 2; ++slot) {
    u32 flags = 0;
    const u64 value = compute(slot, flags);
    result.words[2 * slot] = static_cast<u32>(value >> 32);
    result.words[2 * slot + 1] = static_cast<u32>(value);
    state.fpscr.words[1 + slot] |= flags;
  }
  return result;
}

bool is_denormal(u64 x, u64 lowest_exponent = 1) {
  return !is_zero(x) && magnitude(x) >> 52 < lowest_exponent;
}

u64 operand(u64 x, u32& flags, u64 lowest_exponent = 1) {
  if (is_nan(x)) flags |= nan_operand | (is_signalling(x) ? invalid : 0);
  if (!is_denormal(x, lowest_exponent)) return x;
  flags |= denormal_operand;
  return x & sign_bit;
}

Outcome compute(SpuDoubleOp op, u64 a, u64 b, u64 c, Rounding rounding, u32& flags) {
  const u64 x = op == SpuDoubleOp::extend ? operand(prim::widen_single(a >> 32), flags, 897)
                                          : operand(a, flags);
  if (op >= SpuDoubleOp::extend) return fused(x, one, x & sign_bit, 0, rounding);
  const u64 y = operand(b, flags);
  if (op == SpuDoubleOp::mul) return fused(x, y, (x ^ y) & sign_bit, 0, rounding);
  if (op <= SpuDoubleOp::sub)
    return fused(x, one, y, op == SpuDoubleOp::sub ? sign_bit : 0, rounding);
  return fused(x, y, operand(c, flags),
               op == SpuDoubleOp::msub || op == SpuDoubleOp::nmsub ? sign_bit : 0, rounding);
}

}  // namespace

V128 spu_double(machine::State& state, int variant, V128 a, V128 b, V128 c) {
  const auto op = static_cast<SpuDoubleOp>(variant);
  return each_slot(state, [&](int slot, u32& flags) {
    const auto rounding = static_cast<Rounding>((state.fpscr.words[0] >> (10 - 2 * slot)) & 3);
    const Outcome outcome =
        compute(op, doubleword(a, slot), doubleword(b, slot), doubleword(c, slot), rounding, flags);
    const Rounded rounded = outcome.special
                                ? Rounded{*outcome.special}
                                : round_to_float(outcome.exact, op == SpuDoubleOp::round, rounding);
    if (outcome.exceptions != 0) flags |= invalid;
    if (rounded.inexact)
      flags |= spu_inexact | (rounded.overflow ? overflow : 0) | (rounded.tiny ? underflow : 0);
    const bool negates = op == SpuDoubleOp::nmsub || op == SpuDoubleOp::nmadd;
    const u64 result = is_nan(rounded.bits) ? default_nan : rounded.bits ^ (negates ? sign_bit : 0);
    return op == SpuDoubleOp::round ? u64{prim::narrow_double(result)} << 32 : result;
  });
}

V128 spu_compare_doubles(machine::State& state, SpuDoubleTest test, V128 a, V128 b) {
  const u64 kept = test >= SpuDoubleTest::equal_magnitude ? ~sign_bit : ~u64{0};
  return each_slot(state, [&](int slot, u32& flags) {
    const auto x = std::bit_cast<f64>(operand(doubleword(a, slot), flags) & kept);
    const auto y = std::bit_cast<f64>(operand(doubleword(b, slot), flags) & kept);
    const bool holds =
        test == SpuDoubleTest::equal || test == SpuDoubleTest::equal_magnitude ? x == y : x > y;
    return holds ? ~u64{0} : 0;
  });
}

V128 spu_test_doubles(V128 a, int classes) {
  V128 result;
  for (int word = 0; word < 4; ++word) {
    const u64 x = doubleword(a, word / 2);
    const int positive = is_infinite(x) ? 32 : is_zero(x) ? 8 : is_denormal(x) ? 2 : 0;
    const int own = is_nan(x) ? 64 : positive >> (x >> 63);
    result.words[word] = (own & classes) != 0 ? ~0U : 0;
  }
  return result;
}

}  // namespace synth::semantics

// Everyday floats on the host's own arithmetic. Each function gives nothing for the other cases,
// which the exact code in semantics then takes.
#pragma once

#include <optional>

#include "semantics/ppe_float.hpp"
#include "semantics/primitives.hpp"
#include "semantics/spu_float.hpp"

namespace synth::interp {

/// Sets the FPSCR too.
std::optional<u64> quick_ppe_arithmetic(machine::State& state, semantics::FloatKind kind, u64 a,
                                        u64 b, u64 c);

/// The lanes that are neither zero nor in the middle half of the exponents.
inline V128 unusual_lanes(V128 x) {
  const V128 doubled = prim::add<u32>(x, x);
  return prim::and_not(prim::gt<s32>(prim::add<u32>(doubled, prim::all<u32>(0x40000000)), ~V128{}),
                       prim::eq<u32>(doubled, V128{}));
}

/// The host must be rounding towards zero. A product of singles is exact as a double.
inline std::optional<V128> quick_spu_single(semantics::SpuFloatOp op, V128 a, V128 b, V128 c) {
  using semantics::SpuFloatOp;
  using Singles [[gnu::vector_size(16)]] = f32;
  using Doubles [[gnu::vector_size(32)]] = f64;
  const auto x = std::bit_cast<Singles>(a);
  const auto y = std::bit_cast<Singles>(b);
  const auto z = std::bit_cast<Singles>(c);
  Singles result = op == SpuFloatOp::add ? x + y : op == SpuFloatOp::sub ? x - y : x * y;
  V128 unusual = unusual_lanes(a) | unusual_lanes(b);
  if (op >= SpuFloatOp::madd) {
    const Doubles product = __builtin_convertvector(op == SpuFloatOp::nmsub ? -x : x, Doubles) *
                            __builtin_convertvector(y, Doubles);
    const Doubles addend = __builtin_convertvector(op == SpuFloatOp::msub ? -z : z, Doubles);
    result = __builtin_convertvector(product + addend, Singles);
    unusual = unusual | unusual_lanes(c);
  }
  const auto value = std::bit_cast<V128>(result + 0.0F);  // which has no negative zero
  return (unusual | unusual_lanes(value)).is_zero() ? std::optional(value) : std::nullopt;
}

}  // namespace synth::interp

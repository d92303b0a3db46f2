#include "semantics/ppe_float.hpp"

#include <algorithm>
#include <utility>

#include "semantics/ieee.hpp"

namespace synth::semantics {
namespace {

using namespace fpscr;
using machine::State;
namespace slot = machine::slot;

void set_fields(State& state, u32 mask, u32 bits) {
  state.fpscr.words[0] = (state.fpscr.words[0] & ~mask) | bits;
}

u32 result_class(u64 x, bool single) {
  const bool negative = x >= sign_bit;
  if (is_nan(x)) return 0x11000;
  if (is_zero(x)) return negative ? 0x12000 : 0x02000;
  const u32 side = negative ? 0x08000 : 0x04000;
  if (is_infinite(x)) return side | 0x01000;
  return magnitude(x) >> 52 < (single ? 897U : 1U) ? side | 0x10000 : side;
}

Outcome compute(FloatOp op, u64 a, u64 b, u64 c, Rounding rounding) {
  switch (op) {
    case FloatOp::add: return fused(a, one, b, 0, rounding);
    case FloatOp::sub: return fused(a, one, b, sign_bit, rounding);
    case FloatOp::mul: return fused(a, b, (a ^ b) & sign_bit, 0, rounding);
    case FloatOp::round: return fused(a, one, a & sign_bit, 0, rounding);
    case FloatOp::madd:
    case FloatOp::nmadd: return fused(a, b, c, 0, rounding);
    case FloatOp::msub:
    case FloatOp::nmsub: return fused(a, b, c, sign_bit, rounding);
    case FloatOp::div: return quotient(a, b);
    case FloatOp::sqrt: return root(a);
    case FloatOp::reciprocal: return quotient(one, a);
    case FloatOp::reciprocal_root: {
      const Outcome inner = root(a);
      if (inner.exceptions != 0) return inner;
      return quotient(one,
                      inner.special.value_or(round_to_float(inner.exact, false, rounding).bits));
    }
    default: return finite(Exact::of_integer(static_cast<s64>(a)));
  }
}

/// Whether a single-precision operation has a finite operand that is too large for a single.
bool beyond_single_range(FloatKind kind, std::initializer_list<u64> operands) {
  return kind.single && kind.op <= FloatOp::nmsub && kind.op != FloatOp::sqrt &&
         std::ranges::any_of(
             operands, [](u64 x) { return magnitude(x) >> 52 > 1150 && magnitude(x) < infinity; });
}

u32 rounding_fields(const Rounded& rounded) {
  return (rounded.inexact ? FI : 0) | (rounded.incremented ? FR : 0);
}

/// An enabled overflow or underflow delivers its result scaled back into range.
Rounded round_with_exceptions(State& state, Exact exact, FloatKind kind, Rounding rounding) {
  const bool single = kind.single;
  const u32 status = state.fpscr.words[0];
  Rounded rounded = round_to_float(exact, single, rounding);
  u32 exceptions = rounded.overflow ? OX : 0;
  if (rounded.tiny && (rounded.inexact || (status & UE) != 0)) exceptions |= UX;
  if (((exceptions >> 22) & status & (OE | UE)) != 0) {
    exact.exponent += (single ? 192 : 1536) * (rounded.tiny ? 1 : -1);
    rounded = round_to_float(exact, single, rounding);
  }
  if (kind.op >= FloatOp::reciprocal) rounded.inexact = rounded.incremented = false;  // an estimate
  raise(state, exceptions | (rounded.inexact ? XX : 0));
  return rounded;
}

std::optional<u64> to_integer(State& state, u64 a, int width, Rounding rounding) {
  // A NaN converts as minus infinity does.
  const Rounded rounded =
      round_to_integer(Exact::of_double(is_nan(a) ? sign_bit | infinity : a), width, rounding);
  raise(state, (rounded.overflow ? VXCVI : 0) | (is_signalling(a) ? VXSNAN : 0) |
                   (rounded.inexact ? XX : 0));
  set_fields(state, FR | FI, rounding_fields(rounded));
  if (rounded.overflow && (state.fpscr.words[0] & VE) != 0) return std::nullopt;
  set_fields(state, FPRF, 0);  // the architecture leaves it undefined
  return rounded.bits;
}

}  // namespace

void fpscr::raise(State& state, u32 raised) {
  u32 status = state.fpscr.words[0];
  if ((raised & ~status) != 0) status |= FX;
  status = (status | raised) & ~(VX | FEX);
  if ((status & invalid) != 0) status |= VX;
  if (((status >> 22) & status & enables) != 0) status |= FEX;
  state.fpscr.words[0] = status;
}

std::optional<u64> ppe_arithmetic(State& state, FloatKind kind, u64 a, u64 b, u64 c) {
  const u32 status = state.fpscr.words[0];
  const auto rounding = static_cast<Rounding>(status & RN);
  switch (kind.op) {
    case FloatOp::to_int64: return to_integer(state, a, 64, rounding);
    case FloatOp::to_int64_truncated: return to_integer(state, a, 64, Rounding::to_zero);
    case FloatOp::to_int32: return to_integer(state, a, 32, rounding);
    case FloatOp::to_int32_truncated: return to_integer(state, a, 32, Rounding::to_zero);
    default: break;
  }
  Outcome outcome = compute(kind.op, a, b, c, rounding);
  if (beyond_single_range(kind, {a, b, c}) && !is_nan(outcome.special.value_or(0))) {
    // The PPE then divides in double precision, and otherwise gives a NaN without an exception.
    kind.single = false;
    if (kind.op != FloatOp::div) outcome = special(default_nan);
  }
  Rounded result;
  if (outcome.special) {
    raise(state, outcome.exceptions);
    result.bits = *outcome.special & (kind.single ? ~u64{0} << 29 : ~u64{0});
  } else {
    result = round_with_exceptions(state, outcome.exact, kind, rounding);
  }
  set_fields(state, FR | FI, rounding_fields(result));
  if (((outcome.exceptions & invalid) != 0 && (status & VE) != 0) ||
      ((outcome.exceptions & ZX) != 0 && (status & ZE) != 0)) {
    return std::nullopt;
  }
  if ((kind.op == FloatOp::nmadd || kind.op == FloatOp::nmsub) && !is_nan(result.bits)) {
    result.bits ^= sign_bit;
  }
  set_fields(state, FPRF, result_class(result.bits, kind.single));
  return result.bits;
}

u32 ppe_compare(State& state, bool ordered, u64 a, u64 b) {
  u32 field = 1;
  if (is_nan(a) || is_nan(b)) {
    const bool signalling = is_signalling(a) || is_signalling(b);
    const bool silent = !ordered || (signalling && (state.fpscr.words[0] & VE) != 0);
    raise(state, (signalling ? VXSNAN : 0) | (silent ? 0 : VXVC));
  } else {
    const auto x = std::bit_cast<f64>(a);
    const auto y = std::bit_cast<f64>(b);
    field = (x < y ? 8 : 0) | (x > y ? 4 : 0) | (x == y ? 2 : 0);
  }
  set_fields(state, FPCC, field << 12);
  return field;
}

void settle_fpscr(State& state) {
  if (const u64 code = std::exchange(state[slot::pending_float], 0); code != 0) {
    const auto operand = [&](int n) { return state[slot::pending_operand(n)].lanes<u64>()[0]; };
    ppe_arithmetic(state, FloatKind::from(static_cast<int>(code)), operand(0), operand(1),
                   operand(2));
  }
  if (const u64 field = std::exchange(state[slot::pending_compare], 0); field != 0) {
    set_fields(state, FPCC, static_cast<u32>(field) << 12);
  }
}

}  // namespace synth::semantics

#include "interp/host_floats.hpp"

#include <cmath>

namespace synth::interp {
namespace {

using semantics::FloatOp;
namespace fpscr = semantics::fpscr;

/// A result is `near` + `rest`, with the second too small to change the first.
struct Split {
  f64 near;
  f64 rest;
};

Split sum(f64 a, f64 b) {
  const f64 near = a + b;
  const f64 part = near - a;
  return {near, (a - (near - part)) + (b - part)};
}

Split product(f64 a, f64 b) { return {a * b, std::fma(a, b, -(a * b))}; }

bool is_everyday(f64 x) { return std::abs(x) > 0x1p-120 && std::abs(x) < 0x1p120; }

std::optional<Split> compute(FloatOp op, f64 a, f64 b, f64 c) {
  if (op == FloatOp::round) return Split{a, 0};
  if (!(std::abs(a) + std::abs(b) + std::abs(c) < 0x1p120)) return std::nullopt;
  if (op <= FloatOp::sub) return sum(a, op == FloatOp::add ? b : -b);
  const Split both = product(a, b);
  if (op == FloatOp::mul) return both;
  if ((op != FloatOp::madd && op != FloatOp::msub) || both.rest != 0 || !is_everyday(both.near))
    return std::nullopt;
  return sum(both.near, op == FloatOp::madd ? c : -c);
}

}  // namespace

std::optional<u64> quick_ppe_arithmetic(machine::State& state, semantics::FloatKind kind, u64 a,
                                        u64 b, u64 c) {
  const u32 status = state.fpscr.words[0];
  // Once "inexact" is set, only the fields of the last result can change.
  if ((status & (fpscr::RN | fpscr::XX)) != fpscr::XX) return std::nullopt;
  const auto exact =
      compute(kind.op, std::bit_cast<f64>(a), std::bit_cast<f64>(b), std::bit_cast<f64>(c));
  if (!exact || !is_everyday(exact->near)) return std::nullopt;
  const bool may_be_a_tie = std::bit_cast<u64>(exact->near) << 36 == 0 && exact->rest != 0;
  if (kind.single && may_be_a_tie) return std::nullopt;
  const f64 result = kind.single ? static_cast<f32>(exact->near) : exact->near;
  const f64 error = (result - exact->near) - exact->rest;
  // Branches on these would be guessed wrong half of the time.
  constexpr u32 positive = 0x4000;
  const u32 is_inexact = error != 0 ? 1 : 0;
  const u32 is_negative = std::bit_cast<u64>(result) >> 63;
  const u32 has_grown = ~(std::bit_cast<u64>(error) ^ std::bit_cast<u64>(result)) >> 63;
  state.fpscr.words[0] = (status & ~(fpscr::FR | fpscr::FI | fpscr::FPRF)) |
                         positive << is_negative | is_inexact * fpscr::FI |
                         (is_inexact & has_grown) * fpscr::FR;
  return std::bit_cast<u64>(result);
}

}  // namespace synth::interp

#include "semantics/ieee.hpp"

#include "semantics/ppe_float.hpp"

namespace synth::semantics {
namespace {

using namespace fpscr;

/// The first NaN among the operands, made quiet.
std::optional<Outcome> propagate(std::initializer_list<u64> operands) {
  std::optional<Outcome> outcome;
  for (const u64 x : operands) {
    if (is_nan(x) && !outcome) outcome = special(x | quiet_bit);
    if (is_signalling(x)) outcome->exceptions = VXSNAN;
  }
  return outcome;
}

}  // namespace

Outcome fused(u64 a, u64 b, u64 c, u64 flip, Rounding rounding) {
  const bool undefined = (is_infinite(a) && is_zero(b)) || (is_zero(a) && is_infinite(b));
  if (auto nan = propagate({a, c, b}))
    return special(*nan->special, nan->exceptions | (undefined ? VXIMZ : 0));
  if (undefined) return special(default_nan, VXIMZ);
  c ^= flip;
  if (is_infinite(a) || is_infinite(b)) {
    const u64 product = ((a ^ b) & sign_bit) | infinity;
    return c == (product ^ sign_bit) ? special(default_nan, VXISI) : special(product);
  }
  if (is_infinite(c)) return special(c);
  return finite(
      add(multiply(Exact::of_double(a), Exact::of_double(b)), Exact::of_double(c), rounding));
}

Outcome quotient(u64 a, u64 b) {
  if (auto nan = propagate({a, b})) return *nan;
  const u64 sign = (a ^ b) & sign_bit;
  if (is_infinite(a))
    return is_infinite(b) ? special(default_nan, VXIDI) : special(sign | infinity);
  if (is_zero(b)) return is_zero(a) ? special(default_nan, VXZDZ) : special(sign | infinity, ZX);
  if (is_infinite(b) || is_zero(a)) return special(sign);
  return finite(divide(Exact::of_double(a), Exact::of_double(b)));
}

Outcome root(u64 a) {
  if (auto nan = propagate({a})) return *nan;
  if (a > sign_bit) return special(default_nan, VXSQRT);
  return is_infinite(a) ? special(a) : finite(square_root(Exact::of_double(a)));
}

}  // namespace synth::semantics

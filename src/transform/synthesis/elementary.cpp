// exp and log: a reduction to a small argument, and its Taylor series.
#include <cmath>
#include <numbers>

#include "transform/synthesis/rules.hpp"

namespace synth::transform {
namespace {

/// ln 2 in two parts. The first is short enough that its product with an exponent is exact.
constexpr double ln2_high = 0x1.62e4p-1, ln2_low = 0x1.7f7d1cf79abcap-20;

Node polynomial(Node x, int terms, auto coefficient) {
  Node sum = x.like(coefficient(terms - 1));
  for (int k = terms - 2; k >= 0; --k) sum = sum.fma(x, x.like(coefficient(k)));
  return sum;
}

/// A small integer placed in the fraction of this number is exact.
double shifter(Node x) { return std::ldexp(1.5, Format(x).fraction_bits); }

double inverse_factorial(int n) { return n == 0 ? 1 : inverse_factorial(n - 1) / n; }

}  // namespace

Node exponential(Node x) {
  const bool single = x.width() == 32;
  const double limit = single ? 110 : 800;
  const Node limited = (x > limit).select(x.like(limit), (x < -limit).select(x.like(-limit), x));
  // An SPU's truncation needs a half added to round to nearest.
  const Node shifted = is_spu_single(x)
                           ? limited.fma(x.like(std::numbers::log2e), x.like(0.5)) + shifter(x)
                           : limited.fma(x.like(std::numbers::log2e), x.like(shifter(x)));
  const Node k = shifted - shifter(x);
  const Node r = k.fma(x.like(-ln2_low), k.fma(x.like(-ln2_high), limited));
  return scale(polynomial(r, single ? 8 : 14, inverse_factorial),
               shifted.bits() - x.like(shifter(x)).bits());
}

/// With f = m - 1 and s = f / (2 + f), log m = 2 atanh(s) = f - f^2/2 + s (f^2/2 + 2s^2/3 + 2s^4/5
/// ...).
Node logarithm(Node x) {
  const Decomposed parts = decompose(x);
  const Node large = parts.m.bits() > x.like(std::numbers::sqrt2).bits();
  const Node f = large.select(parts.m * 0.5, parts.m) - 1;
  const Node k =
      (large.select(parts.e + 1, parts.e) + x.like(shifter(x)).bits()).view(x.dtype()) - shifter(x);
  // It scales only a small term, so it need not be correctly rounded.
  const Node s = is_on_spu(x) || x.lanes() > 1 ? f * reciprocal(f + 2) : f / (f + 2);
  const Node square = s * s;
  const Node half_square = f * f * 0.5;
  const Node series = square.fma(
      polynomial(square, x.width() == 32 ? 5 : 11, [](int n) { return 2.0 / (2 * n + 3); }),
      half_square);
  const Node result = k.fma(x.like(ln2_high), f - (half_square - s.fma(series, k * ln2_low)));
  if (is_spu_single(x)) return x.is(0).select(x.bits().like(-1).view(x.dtype()), result);
  const Node special = x.is(0).select(x.like(-infinity), (x < 0).select(x.like(not_a_number), x));
  return ((x > 0) & (x < infinity)).select(result, special);
}

}  // namespace synth::transform

// Division and square root from estimates. Both work on significands, so no step overflows, and end
// with an exact residual that settles the last bit.

#include "synth/isa/ppc.hpp"
#include "synth/isa/spu.hpp"
#include "transform/synthesis/rules.hpp"

namespace synth::transform {
namespace {

/// 1 / m or 1 / sqrt(m) to 12 bits.
Node estimate(Node m, bool root) {
  const Node x = m.as(DType::float32);
  if (!is_on_spu(m)) return x.native(root ? vmx::vrsqrtefp : vmx::vrefp, x.dtype());
  return x.native(spu::fi, x.dtype(), x.native(root ? spu::frsqest : spu::frest, x.dtype()))
      .as(m.dtype());
}

int newton_steps(Node x) { return x.width() == 32 ? 1 : 3; }

Node nudged(Node x, Node ulps) { return (x.bits() + ulps).view(x.dtype()); }
Node nudged(Node x, int ulps) { return nudged(x, x.bits().like(ulps)); }

/// From a value within an ulp, the greatest whose residual is not negative.
Node truncated(Node x, auto residual) {
  x = (residual(x) < 0).select(nudged(x, -1), x);
  return (residual(nudged(x, 1)) < 0).select(x, nudged(x, 1));
}

Node is_ordinary(Node x) {
  const Format f(x);
  const Node size = magnitude_bits(x);
  return (size >= (is_on_spu(x) ? f.unit() : 1)) & (size < f.infinity());
}

Node spu_single_quotient(Node a, Node b, Node q, Node e) {
  const Node exponent = q.bits().shift_in_zeros(23) + e;
  const Node size = ((exponent > 255) | b.is(0)).select(e.like(0x7FFFFFFF), q.bits() + (e << 23));
  return (a.is(0) | ((exponent < 1) & ~b.is(0)))
      .select(e.like(0), size | (sign_bit(a) ^ sign_bit(b)))
      .view(a.dtype());
}

}  // namespace

Node reciprocal(Node x) {
  Node y = estimate(x, false);
  for (int i = 0; i < newton_steps(x); ++i) y = (-x).fma(y, y.like(1)).fma(y, y);
  return y;
}

Node divide_floats(Node a, Node b) {
  const Format f(a);
  const Decomposed top = decompose(a);
  const Decomposed bottom = decompose(b);
  const Node e = top.e - bottom.e;
  const auto residual = [&](Node q) { return (-bottom.m).fma(q, top.m); };
  const Node y = reciprocal(bottom.m);
  Node q = top.m * y;
  q = residual(q).fma(y, q);
  if (is_spu_single(a)) return spu_single_quotient(a, b, truncated(q, residual), e);

  const auto toward_truth = [&](Node x) {
    return nudged(x, (residual(x).bits() < 0).select(e.like(-1), e.like(1)));
  };
  const Node neighbour = toward_truth(q);
  q = (magnitude_bits(residual(neighbour)) < magnitude_bits(residual(q))).select(neighbour, q);
  // A denormal result is rounded again, so a quotient that only looks like a tie must not stay one.
  const Node dropped = e.like(1) - e - q.bits().shift_in_zeros(f.fraction_bits);
  const Node rest =
      ((q.bits() & (f.unit() - 1)) | f.unit()).apply(Op::shl, e.like(f.width) - dropped);
  q = (rest.is(~f.magnitude_mask()) & (magnitude_bits(residual(q)) > 0)).select(toward_truth(q), q);
  const Node result = (scale(q, e).bits() | (sign_bit(a) ^ sign_bit(b))).view(a.dtype());

  const Node inverse = (magnitude_bits(b) < f.infinity())
                           .select(is_ordinary(b).select(b.like(1), b.like(infinity)),
                                   magnitude_bits(b).is(f.infinity()).select(b.like(0), b));
  return (is_ordinary(a) & is_ordinary(b))
      .select(result, a * (inverse.bits() | sign_bit(b)).view(a.dtype()));
}

Node square_root(Node x) {
  const Format f(x);
  const Decomposed parts = decompose(x);
  const Node m = nudged(parts.m, (parts.e & 1) << f.fraction_bits);  // in [1, 4)
  const auto residual = [&](Node s) { return (-s).fma(s, m); };
  Node y = estimate(m, true);
  for (int i = 0; i < newton_steps(x); ++i) y = (-(m * y)).fma(y, y.like(1)).fma(y * 0.5, y);
  Node s = m * y;
  s = residual(s).fma(y * 0.5, s);
  const Node shift = (parts.e >> 1) << f.fraction_bits;
  if (is_spu_single(x)) return x.is(0).select(x.like(0), nudged(truncated(s, residual), shift));
  // The root is above the midpoint of two neighbours exactly if m exceeds their product.
  const Node low = (residual(s).bits() < 0).select(nudged(s, -1), s);
  const Node rounded = ((-low).fma(nudged(low, 1), m).bits() > 0).select(nudged(low, 1), low);
  const Node special = (x < 0).select(x.like(not_a_number), x * 1);
  return (is_ordinary(x) & (x.bits() > 0)).select(nudged(rounded, shift), special);
}

/// Long division in floats: each subtraction of a scaled divisor is exact.
Node float_remainder(Node a, Node b) {
  Builder& builder = a.builder();
  const Node divisor = b.apply(Op::abs);
  const Cell left(a.apply(Op::abs));
  const Cell part(divisor);
  const Node valid = is_spu_single(a) ? divisor > 0 : (divisor > 0) & (*left < infinity);
  when(valid, [&] {
    repeat_while(
        builder, [&] { return (*part <= *left) & (*part <= *left - *part); },
        [&] { part.set(*part + *part); });
    repeat_while(
        builder, [&] { return *left >= divisor; },
        [&] {
          left.set((*left >= *part).select(*left - *part, *left));
          part.set(*part * 0.5);
        });
  });
  const Node undefined = a.like(is_spu_single(a) ? 0 : not_a_number);
  return valid.select(((*left).bits() | sign_bit(a)).view(a.dtype()), undefined);
}

}  // namespace synth::transform

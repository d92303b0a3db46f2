// Division and square root from estimates. Both work on significands, so no step overflows, and end
// with an exact residual that settles the last bit. VMX first tries the numbers as they are, and
// keeps a result whose residual proves it right.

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

Node reciprocal_root(Node x) {
  Node y = estimate(x, true);
  for (int i = 0; i < newton_steps(x); ++i) y = (-(x * y)).fma(y, y.like(1)).fma(y * 0.5, y);
  return y;
}

Node nudged(Node x, Node ulps) { return (x.bits() + ulps).view(x.dtype()); }
Node nudged(Node x, int ulps) { return nudged(x, x.bits().like(ulps)); }

/// From the truncated result or the number above it. An SPU never gives -0.
Node truncated(Node x, auto residual) { return nudged(x, residual(x).bits() >> 31); }

Node is_ordinary(Node x) {
  const Format f(x);
  const Node size = magnitude_bits(x);
  return (size >= (is_on_spu(x) ? f.unit() : 1)) & (size < f.infinity());
}

Node is_spu_zero(Node x) { return magnitude_bits(x) < Format(x).unit(); }

Node spu_single_quotient(Node a, Node b, Node q, Node e) {
  const Node exponent = q.bits().shift_in_zeros(23) + e;
  const Node by_zero = is_spu_zero(b);
  const Node size = ((exponent > 255) | by_zero).select(e.like(0x7FFFFFFF), q.bits() + (e << 23));
  return (is_spu_zero(a) | ((exponent < 1) & ~by_zero))
      .select(e.like(0), size | (sign_bit(a) ^ sign_bit(b)))
      .view(a.dtype());
}

Node quotient_of_any(Node a, Node b) {
  const Format f(a);
  const Decomposed top = decompose(a);
  const Decomposed bottom = decompose(b);
  const Node e = top.e - bottom.e;
  const auto residual = [&](Node q) { return (-bottom.m).fma(q, top.m); };
  const Node y = reciprocal(bottom.m);
  Node q = top.m * y;
  q = residual(q).fma(y, q);
  // No truncated step has overshot.
  if (is_spu_single(a)) return spu_single_quotient(a, b, truncated(nudged(q, 1), residual), e);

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

Node special_root(Node x) { return (x < 0).select(x.like(not_a_number), x * 1); }

Node root_of_any(Node x) {
  const Format f(x);
  const Decomposed parts = decompose(x);
  const Node m = nudged(parts.m, (parts.e & 1) << f.fraction_bits);  // in [1, 4)
  const auto residual = [&](Node s) { return (-s).fma(s, m); };
  const Node y = reciprocal_root(m);
  Node s = m * y;
  const Node shift = (parts.e >> 1) << f.fraction_bits;
  if (is_spu_single(x)) {
    const Node nearest = s + residual(s).fma(y * 0.5, s.like(0x1p-24));
    return is_spu_zero(x).select(x.like(0), nudged(truncated(nearest, residual), shift));
  }
  s = residual(s).fma(y * 0.5, s);
  // The root is above the midpoint of two neighbours exactly if m exceeds their product.
  const Node low = (residual(s).bits() < 0).select(nudged(s, -1), s);
  const Node rounded = ((-low).fma(nudged(low, 1), m).bits() > 0).select(nudged(low, 1), low);
  return (is_ordinary(x) & (x.bits() > 0)).select(nudged(rounded, shift), special_root(x));
}

/// A test of all lanes sets cr6.
bool may_guess(Node x) {
  return !is_on_spu(x) && !x.builder().tree.raw_usage.names(isa::Kind::cr, 6);
}

/// `guess` if all its lanes are right, and else what `otherwise` makes of the operands.
Node unless_wrong(Node guess, Node is_right, auto otherwise, auto... operands) {
  Builder& b = guess.builder();
  const Cell result(guess);
  // Values that are read from variables stay inside the branch.
  const auto redo = [&](const auto&... cells) {
    return b.nested([&] { result.set(otherwise(*cells...)); });
  };
  const Node holds = is_right.make(Op::all, {DType::boolean});
  const BlockId nothing = b.nested([] {});
  b.add(If{holds.id(), nothing, redo(Cell(operands)...), If::Kind::seldom_fails});
  return *result;
}

/// The gap below a positive single, divided by 2^shift. It is not positive if that is denormal.
Node gap_below(Node bits, int shift) {
  return ((bits - (1 + ((23 + shift) << 23))) & -(1 << 23)).view(DType::float32);
}

/// Zero wraps round, to join the infinities, NaNs and negative numbers above the largest single.
Node rank_of(Node bits) { return (bits - 1).view(DType::uint32); }
constexpr int largest_rank = 0x7F7FFFFE;

}  // namespace

Node reciprocal(Node x) {
  Node y = estimate(x, false);
  for (int i = 0; i < newton_steps(x); ++i) y = (-x).fma(y, y.like(1)).fma(y, y);
  return y;
}

/// Rounding keeps the order of the residual and its bound, so an underflow cannot fake a proof.
Node divide_floats(Node a, Node b) {
  if (!may_guess(a)) return quotient_of_any(a, b);
  const auto residual = [&](Node q) { return (-b).fma(q, a); };
  const Node y = reciprocal(b);
  Node q = a * y;
  q = residual(q).fma(y, q);
  const Node bound = b.apply(Op::abs) * gap_below(magnitude_bits(q), 1);
  const Node is_nearest = residual(q).apply(Op::abs) < bound;
  // The estimate for a denormal may be infinite.
  const Node divisor = rank_of(magnitude_bits(b));
  const Node is_special =
      (rank_of(magnitude_bits(a)).max(divisor) > largest_rank) & (divisor > Format(b).unit() - 2);
  return unless_wrong(is_special.select(a * estimate(b, false), q), is_nearest | is_special,
                      quotient_of_any, a, b);
}

Node square_root(Node x) {
  if (!may_guess(x)) return root_of_any(x);
  const Node is_special = rank_of(x.bits()) > largest_rank;
  const Node m = is_special.select(x.like(1), x);
  const auto residual = [&](Node s) { return (-s).fma(s, m); };
  const Node y = reciprocal_root(m);
  Node s = m * y;
  s = residual(s).fma(y * 0.5, s);
  return unless_wrong(is_special.select(special_root(x), s),
                      residual(s).apply(Op::abs) < s * gap_below(s.bits(), 0), root_of_any, x);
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

// Float operations, apart from the long ones that division.cpp and elementary.cpp have.
#include <cmath>

#include "synth/isa/ppc.hpp"
#include "transform/synthesis/rules.hpp"

namespace synth::transform {
namespace {

/// The Cell BE has no comparison of doubles. A denormal counts as zero, as in its arithmetic.
Node compare_spu_doubles(const Operation& o) {
  const Format format(o.x);
  const auto key = [&](Node x) {
    const Node kept =
        (magnitude_bits(x) < format.unit()).select(magnitude_bits(x).like(0), magnitude_bits(x));
    return (x.bits() < 0).select(-kept, kept);
  };
  return key(o.x).apply(o.op, key(o.y)) & (magnitude_bits(o.x) <= format.infinity()) &
         (magnitude_bits(o.y) <= format.infinity());
}

Node with_sign_of(Node magnitude, Node sign) {
  return (magnitude_bits(magnitude) | sign_bit(sign)).view(sign.dtype());
}

Node floor_of(Node x) {
  const Node whole = x.as(x.bits().dtype()).as(x.dtype());
  const Node floored = (whole > x).select(whole - 1, whole);
  return (x.apply(Op::abs) < std::ldexp(1.0, Format(x).fraction_bits)).select(floored, x);
}

/// Python's rules, as NumPy applies them.
Node floor_division(const Operation& o) {
  const Node remainder = float_remainder(o.x, o.y);
  if (o.op == Op::rem) return remainder;
  const Node is_exact = remainder.is(0);
  const Node wraps = ~is_exact & ((o.y < 0) ^ (remainder < 0));
  if (o.op == Op::floor_mod)
    return is_exact.select(with_sign_of(o.x.like(0), o.y),
                           wraps.select(remainder + o.y, remainder));
  const Node multiple = (o.x - remainder) / o.y;
  const Node quotient = wraps.select(multiple - 1, multiple);
  const Node floored = floor_of(quotient);
  const Node nearest = (quotient - floored > 0.5).select(floored + 1, floored);
  return o.y.is(0).select(o.x / o.y,
                          quotient.is(0).select(with_sign_of(quotient, o.x / o.y), nearest));
}

/// For an operation whose code is too long to repeat for each lane.
Node loop_over_lanes(const Operation& o) {
  Builder& b = o.x.builder();
  const auto advanced = [](Node vector, Node last) {
    return vector.shuffle(last, vector.lanes(), [](int i) { return i + 1; });
  };
  const Cell x(o.x);
  const Cell y(o.y);
  const Cell left(Node::of(b, DType::int32, o.x.lanes()));
  repeat(left, 1, b, [&] {
    x.set(advanced(*x, (*x).lane(0).apply(o.op, (*y).lane(0)).splat(o.x.lanes())));
    y.set(advanced(*y, *y));
  });
  return *x;
}

}  // namespace

Decomposed decompose(Node x) {
  const Format f(x);
  Node bits = magnitude_bits(x);
  Node bias = bits.like(f.bias);
  if (!is_on_spu(x)) {
    const Node denormal = bits < f.unit();
    bits = denormal.select((bits.view(x.dtype()) * std::ldexp(1.0, f.fraction_bits)).bits(), bits);
    bias = denormal.select(bias + f.fraction_bits, bias);
  }
  return {((bits & (f.unit() - 1)) | f.bias * f.unit()).view(x.dtype()),
          bits.shift_in_zeros(f.fraction_bits) - bias};
}

/// In two halves, each of which is a normal number. The first product is exact.
Node scale(Node x, Node e) {
  const Format f(x);
  const Node limited = e.max(e.like(-2 * f.bias + 8)).min(e.like(2 * f.bias - 8));
  const auto power = [&](Node n) { return ((n + f.bias) << f.fraction_bits).view(x.dtype()); };
  const Node half = limited >> 1;
  return x * power(half) * power(limited - half);
}

Expansion expand_float(const Operation& o) {
  const Node x = o.x;
  const bool in_fpu = !o.on_spu() && !o.is_vector();
  const bool in_vmx = !o.on_spu() && o.is_vector();
  const std::int64_t mask = Format(x).magnitude_mask();
  switch (o.op) {
    case Op::neg:
      return in_fpu ? x.native(ppc::fneg, x.dtype()) : (x.bits() ^ ~mask).view(x.dtype());
    case Op::abs:
      return in_fpu ? x.native(ppc::fabs, x.dtype()) : magnitude_bits(x).view(x.dtype());
    case Op::rem:
    case Op::floor_div:
    case Op::floor_mod: return o.is_vector() ? loop_over_lanes(o) : floor_division(o);
    default: break;
  }

  switch (o.op) {
    case Op::exp: return exponential(x);
    case Op::log: return logarithm(x);
    case Op::div: return in_fpu ? std::nullopt : Expansion(divide_floats(x, o.y));
    case Op::sqrt:
      return in_fpu ? x.native(x.width() == 32 ? ppc::fsqrts : ppc::fsqrt, x.dtype())
                    : square_root(x);
    case Op::min:
    case Op::max: {
      if (in_vmx) return x.native(o.op == Op::min ? vmx::vminfp : vmx::vmaxfp, x.dtype(), o.y);
      const Node picked = (o.op == Op::min ? x < o.y : x > o.y).select(x, o.y);
      return is_spu_single(x) ? picked : x.is(x).select(picked, x);  // a NaN wins, as in NumPy
    }
    default: break;
  }
  if (!is_comparison(o.op) || !o.on_spu()) return std::nullopt;
  if (x.width() == 64) return compare_spu_doubles(o);
  return o.op == Op::less_equal ? Expansion(~(o.y < x)) : std::nullopt;
}

}  // namespace synth::transform

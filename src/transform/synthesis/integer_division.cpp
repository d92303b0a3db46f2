#include <bit>

#include "synth/isa/ppc.hpp"
#include "synth/isa/spu.hpp"
#include "transform/synthesis/rules.hpp"

namespace synth::transform {
namespace {

/// The upper half of an unsigned product.
Node multiply_high(Node x, std::uint64_t factor) {
  const bool on_spu = is_on_spu(x);
  const bool in_gpr = !on_spu && x.lanes() == 1;
  if (x.width() < (in_gpr ? 64 : 32))
    return (x.as(integer_dtype(2 * static_cast<std::size_t>(size_of(x.dtype())), false)) * factor >>
            x.width())
        .as(x.dtype());
  if (in_gpr) return x.native(ppc::mulhdu, x.dtype(), x.like(factor));
  const int half = x.width() / 2;
  const std::uint64_t low_bits = (std::uint64_t{1} << half) - 1;
  const auto times = [&](Node part, std::uint64_t number) {
    if (half == 32) return (part & low_bits) * number;
    return on_spu ? part.native(spu::mpyu, x.dtype(), x.like(number))
                  : part.native(vmx::vmulouh, x.dtype(), x.like(number));
  };
  const Node middle = times(x >> half, factor & low_bits) + (times(x, factor & low_bits) >> half);
  return times(x >> half, factor >> half) + (middle >> half) +
         ((times(x, factor >> half) + (middle & low_bits)) >> half);
}

/// Granlund and Montgomery's multiplication by a rounded reciprocal, for a divisor above 0.
Node divide_by_constant(Node x, std::uint64_t divisor) {
  if (std::has_single_bit(divisor)) return x >> std::countr_zero(divisor);
  __extension__ using Wide = unsigned __int128;
  const auto bits = static_cast<int>(std::bit_width(divisor));
  const Node high = multiply_high(
      x, static_cast<std::uint64_t>((((Wide{1} << bits) - divisor) << x.width()) / divisor + 1));
  return (((x - high) >> 1) + high) >> (bits - 1);
}

/// For words and less. A reciprocal that is sure to be too small gives 18 bits of the quotient at a
/// time, and the last step leaves it at most one short.
Node divide_by_reciprocal(Node dividend, Node divisor) {
  const Node y = divisor.as(DType::uint32);
  const Node inverse = reciprocal(y.max(y.like(1)).as(DType::float32)) * (1 - 0x1p-19);
  Node remainder = dividend.as(DType::uint32);
  Node quotient = y.like(0);
  for (int bits = 0; bits < dividend.width(); bits += 16) {
    const Node part = (remainder.as(DType::float32) * inverse).as(DType::uint32);
    quotient = quotient + part;
    remainder = remainder - part * y;
  }
  return y.is(0).select(y, (remainder < y).select(quotient, quotient + 1)).as(dividend.dtype());
}

/// Shifts a doubleword into the remainder one bit at a time.
Node divide_unsigned(Node dividend, Node divisor) {
  if (dividend.width() <= 32) return divide_by_reciprocal(dividend, divisor);
  Builder& b = dividend.builder();
  const int top = dividend.width() - 1;
  const Cell quotient(dividend);
  const Cell remainder(dividend.like(0));
  const Cell bits(Node::of(b, DType::int32, dividend.width()));
  repeat(bits, 1, b, [&] {
    const Node partial = (*remainder << 1) | (*quotient >> top);
    const Node short_of = partial < divisor;
    remainder.set(short_of.select(partial, partial - divisor));
    quotient.set((*quotient << 1) | short_of.select(partial.like(0), partial.like(1)));
  });
  return divisor.is(0).select(divisor, *quotient);
}

Node quotient_of(const Operation& o) {
  const Node x = o.x;
  const Node y = o.y;
  const auto known = x.builder().uniform(y.id());
  if (!o.on_spu() && !o.is_vector() && !known) {
    const Node quotient =
        x.native(is_signed(x.dtype()) ? ppc::divd : ppc::divdu, DType::int64, y).as(x.dtype());
    // The PPE's own overflow gives 0.
    return x.dtype() == DType::int64 ? y.is(-1).select(-x, quotient) : quotient;
  }
  const Node top = x.apply(Op::abs).as_unsigned();
  const bool negative = known && is_signed(x.dtype()) && known->as<std::int64_t>() < 0;
  const Node size = (known ? divide_by_constant(top, negative ? 0 - known->bits : known->bits)
                           : divide_unsigned(top, y.apply(Op::abs).as_unsigned()))
                        .as(x.dtype());
  return is_signed(x.dtype()) ? ((x ^ y) < 0).select(-size, size) : size;
}

}  // namespace

Node divide_integers(const Operation& o) {
  if (!o.on_spu() && o.is_vector() && o.x.width() == 64) return o.by_lane();
  const bool floors = is_signed(o.x.dtype()) && (o.op == Op::floor_div || o.op == Op::floor_mod);
  const bool wants_quotient = o.op == Op::div || o.op == Op::floor_div;
  if (const auto known = o.x.builder().uniform(o.y.id());
      floors && known && known->as<std::int64_t>() > 0) {
    // floor(x / d) is ~(~x / d).
    const Node sign = o.x >> (o.x.width() - 1);
    const Node floored =
        divide_by_constant((o.x ^ sign).as_unsigned(), known->bits).as(o.x.dtype()) ^ sign;
    return wants_quotient ? floored : o.x - floored * o.y;
  }
  if (o.op == Op::div) return quotient_of(o);
  const Node quotient = o.x / o.y;
  const Node remainder = o.y.is(0).select(o.y, o.x - quotient * o.y);
  if (!floors) return wants_quotient ? quotient : remainder;
  const Node rounded_up = ~remainder.is(0) & ((remainder ^ o.y) < 0);
  return wants_quotient ? rounded_up.select(quotient - 1, quotient)
                        : rounded_up.select(remainder + o.y, remainder);
}

}  // namespace synth::transform

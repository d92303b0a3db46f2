#include "semantics/exact_number.hpp"

#include <algorithm>
#include <utility>

namespace synth::semantics {
namespace {

using Wide = Exact::Wide;

int width_of(Wide x) {
  const auto high = static_cast<u64>(x >> 64);
  return high != 0 ? 128 - std::countl_zero(high) : 64 - std::countl_zero(static_cast<u64>(x));
}

/// The same value with a significand of `width` bits, which must be no fewer than it has.
Exact widened(Exact a, int width) {
  const int shift = width - width_of(a.significand);
  return {a.negative, a.exponent - shift, a.significand << shift};
}

Wide shift_right_sticky(Wide x, int count) {
  if (count >= 128) return x != 0 ? 1 : 0;
  return x >> count | ((x & ((Wide{1} << count) - 1)) != 0 ? 1 : 0);
}

bool rounds_outward(Rounding rounding, bool negative) {
  return rounding == (negative ? Rounding::down : Rounding::up);
}

/// Rounds to a multiple of 2^unit. The multiple must fit in 65 bits.
Wide round_to_unit(Exact a, int unit, Rounding rounding, Rounded& facts) {
  const int excess = unit - a.exponent - 2;
  const Wide quarters =
      excess > 0 ? shift_right_sticky(a.significand, excess) : a.significand << -excess;
  const auto lost = static_cast<unsigned>(quarters & 3);
  facts.inexact = lost != 0;
  facts.incremented = rounding == Rounding::nearest
                          ? lost == 3 || (lost == 2 && (quarters & 4) != 0)
                          : facts.inexact && rounds_outward(rounding, a.negative);
  return (quarters >> 2) + (facts.incremented ? 1 : 0);
}

u64 encode_double(u64 significand, int unit) {
  if (significand == 0) return 0;
  const int shift = std::min(53 - width_of(significand), unit + 1074);
  significand = shift >= 0 ? significand << shift : significand >> -shift;
  return (static_cast<u64>(unit - shift + 1074) << 52) + significand;  // the leading bit carries
}

}  // namespace

Exact Exact::of_double(u64 bits) {
  const auto biased = static_cast<int>(magnitude(bits) >> 52);
  const u64 fraction = bits & ((u64{1} << 52) - 1);
  return {bits >= sign_bit, std::max(biased, 1) - 1075,
          fraction | (biased != 0 ? u64{1} << 52 : 0)};
}

Exact Exact::of_integer(s64 value) {
  const auto bits = static_cast<u64>(value);
  return {value < 0, 0, value < 0 ? 0 - bits : bits};
}

Exact negate(Exact a) { return {!a.negative, a.exponent, a.significand}; }

Exact multiply(Exact a, Exact b) {
  return {a.negative != b.negative, a.exponent + b.exponent, a.significand * b.significand};
}

Exact add(Exact a, Exact b, Rounding rounding) {
  const Exact cancelled{rounding == Rounding::down};
  if (a.significand == 0) return b.significand == 0 && a.negative != b.negative ? cancelled : b;
  if (b.significand == 0) return a;
  a = widened(a, 126);
  b = widened(b, 126);
  if (std::pair(a.exponent, a.significand) < std::pair(b.exponent, b.significand)) std::swap(a, b);
  const Wide aligned = shift_right_sticky(b.significand, a.exponent - b.exponent);
  a.significand = a.negative == b.negative ? a.significand + aligned : a.significand - aligned;
  return a.significand == 0 ? cancelled : a;
}

Exact divide(Exact a, Exact b) {
  a = widened(a, 127);
  const Wide quotient = a.significand / b.significand;
  const bool lost = quotient * b.significand != a.significand;
  return {a.negative != b.negative, a.exponent - b.exponent, quotient | (lost ? 1 : 0)};
}

Exact square_root(Exact a) {
  if (a.significand == 0) return a;
  a = widened(a, 125);
  if (a.exponent % 2 != 0) a = widened(a, 126);
  Wide root = Wide{1} << 63;
  for (Wide next = 0; (next = (root + a.significand / root) / 2) < root;) root = next;
  return {false, a.exponent / 2, root | (root * root != a.significand ? 1 : 0)};
}

Rounded round_to_float(Exact a, bool single, Rounding rounding) {
  Rounded result{a.negative ? sign_bit : 0};
  if (a.significand == 0) return result;
  const int precision = single ? 24 : 53;
  const int max_exponent = single ? 127 : 1023;
  const int leading = a.exponent + width_of(a.significand) - 1;
  result.tiny = leading < 1 - max_exponent;
  const int unit = std::max(leading, 1 - max_exponent) - precision + 1;
  const auto significand = static_cast<u64>(round_to_unit(a, unit, rounding, result));
  if (unit + width_of(significand) - 1 <= max_exponent) {
    result.bits |= encode_double(significand, unit);
    return result;
  }
  result.overflow = result.inexact = true;
  const u64 largest = encode_double((u64{1} << precision) - 1, max_exponent - precision + 1);
  const bool to_infinity = rounding == Rounding::nearest || rounds_outward(rounding, a.negative);
  result.bits |= to_infinity ? infinity : largest;
  return result;
}

Rounded round_to_integer(Exact a, int width, Rounding rounding) {
  Rounded result;
  if (a.significand == 0) return result;
  const Wide limit = (Wide{1} << (width - 1)) - (a.negative ? 0 : 1);
  const bool huge = a.exponent + width_of(a.significand) > 64;
  Wide value = huge ? limit + 1 : round_to_unit(a, 0, rounding, result);
  if (value > limit) {
    result = {.overflow = true};
    value = limit;
  }
  result.bits = static_cast<u64>(a.negative ? 0 - value : value);
  return result;
}

}  // namespace synth::semantics

// Binary floating-point arithmetic in integers, with every fact about the rounding. It neither
// reads the host's rounding mode nor raises its flags. Library soft floats do not report whether
// a result was rounded up, which the PPE's FPSCR does.
#pragma once

#include "machine/quadword.hpp"

namespace synth::semantics {

/// Numbered as both processors' FPSCRs number them.
enum class Rounding : u8 { nearest, to_zero, up, down };

/// significand * 2^exponent. After an inexact step the lowest bit stands for all that was lost.
struct Exact {
  using Wide = unsigned __int128;

  bool negative = false;
  int exponent = 0;
  Wide significand = 0;

  /// From a finite double's encoding.
  static Exact of_double(u64 bits);
  static Exact of_integer(s64 value);
};

Exact negate(Exact a);
/// Exact for two doubles.
Exact multiply(Exact a, Exact b);
/// The rounding mode gives a cancellation its sign.
Exact add(Exact a, Exact b, Rounding rounding);
Exact divide(Exact a, Exact b);
Exact square_root(Exact a);

struct Rounded {
  u64 bits = 0;  // a double, or an integer
  bool inexact = false;
  bool incremented = false;  // the magnitude grew
  bool tiny = false;         // below the smallest normal number before rounding
  bool overflow = false;
};

/// Rounds to a double, or to a single that is then held as a double.
Rounded round_to_float(Exact a, bool single, Rounding rounding);
/// Rounds to a signed integer of `width` bits, saturating on overflow.
Rounded round_to_integer(Exact a, int width, Rounding rounding);

// Doubles by their encoding
inline constexpr u64 sign_bit = u64{1} << 63;
inline constexpr u64 infinity = u64{0x7FF} << 52;
inline constexpr u64 quiet_bit = u64{1} << 51;
inline constexpr u64 default_nan = infinity | quiet_bit;

constexpr u64 magnitude(u64 x) { return x & ~sign_bit; }
constexpr bool is_nan(u64 x) { return magnitude(x) > infinity; }
constexpr bool is_signalling(u64 x) { return is_nan(x) && (x & quiet_bit) == 0; }
constexpr bool is_infinite(u64 x) { return magnitude(x) == infinity; }
constexpr bool is_zero(u64 x) { return magnitude(x) == 0; }

}  // namespace synth::semantics

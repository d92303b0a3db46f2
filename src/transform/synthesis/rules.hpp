// Operations that a processor lacks, written in terms of others. A rule works on scalars and on
// vectors of any length, and what it builds is expanded in turn.
#pragma once

#include <limits>
#include <optional>

#include "kernel/node.hpp"

namespace synth::transform {

using namespace kernel;

inline bool is_on_spu(Node x) { return x.builder().tree.isa == Isa::spu; }

struct Operation {
  Op op;
  Type type;  // of the result
  Node x;
  Node y;  // unset if the operation has no such argument
  Node z;
  int number;

  [[nodiscard]] bool on_spu() const { return is_on_spu(x); }
  [[nodiscard]] bool is_vector() const { return x.lanes() > 1; }
  /// The same operation, one lane at a time.
  [[nodiscard]] Node by_lane() const;
};

/// Nothing if the code generator handles the operation as it is.
using Expansion = std::optional<Node>;

Expansion expand_integer(const Operation& o);
/// For div, rem, floor_div and floor_mod.
Node divide_integers(const Operation& o);
Expansion expand_conversion(const Operation& o);
Expansion expand_float(const Operation& o);

/// The layout of a float type.
struct Format {
  explicit Format(Node x)
      : fraction_bits(x.width() == 32 ? 23 : 52),
        bias(x.width() == 32 ? 127 : 1023),
        width(x.width()) {}

  /// Of the exponent.
  [[nodiscard]] std::int64_t unit() const { return std::int64_t{1} << fraction_bits; }
  [[nodiscard]] std::int64_t infinity() const { return (2 * bias + 1) * unit(); }
  [[nodiscard]] std::int64_t magnitude_mask() const { return infinity() | (unit() - 1); }

  int fraction_bits;
  int bias;
  int width;
};

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

// The two parts of a float, as signed integers
inline Node magnitude_bits(Node x) { return x.bits() & Format(x).magnitude_mask(); }
inline Node sign_bit(Node x) { return x.bits() & ~Format(x).magnitude_mask(); }

/// The SPU's float32, which has no infinity, NaN or denormal.
inline bool is_spu_single(Node x) { return x.dtype() == DType::float32 && is_on_spu(x); }

/// |x| as m * 2^e with m in [1, 2), for a finite x that is not zero. e is an integer of x's width.
struct Decomposed {
  Node m;
  Node e;
};
Decomposed decompose(Node x);
/// x * 2^e, rounded once, for x near 1.
Node scale(Node x, Node e);

// In division.cpp and elementary.cpp
/// Within a few ulp, for a number far from the ends of the range.
Node reciprocal(Node x);
Node divide_floats(Node a, Node b);
Node square_root(Node x);
/// C's fmod, for scalars.
Node float_remainder(Node a, Node b);
Node exponential(Node x);
Node logarithm(Node x);

}  // namespace synth::transform

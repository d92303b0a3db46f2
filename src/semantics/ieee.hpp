// IEEE 754 operations on doubles, short of rounding: NaNs, infinities and the exact result.
#pragma once

#include <optional>

#include "semantics/exact_number.hpp"

namespace synth::semantics {

/// A result that needs no rounding, or else the exact value to round.
struct Outcome {
  std::optional<u64> special;
  Exact exact;
  u32 exceptions = 0;  // named as in the PPE's FPSCR
};

inline Outcome special(u64 bits, u32 exceptions = 0) { return {bits, {}, exceptions}; }
inline Outcome finite(Exact value) { return {std::nullopt, value}; }

inline constexpr u64 one = u64{1023} << 52;

/// a * b + c, with c's sign flipped by `flip`. The first NaN among a, c and b wins.
Outcome fused(u64 a, u64 b, u64 c, u64 flip, Rounding rounding);
Outcome quotient(u64 a, u64 b);
Outcome root(u64 a);

}  // namespace synth::semantics

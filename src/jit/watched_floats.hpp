// SPU floats on plain host instructions, which the host's sticky flags then vouch for.
//
// Rounding towards zero, the host's singles differ from an SPU's in four ways. Denormal operands
// and results out of range raise its flags. Exponent 255 spreads to all that is computed from it.
// The sign of a zero reaches only other zeros. So a single needs care only where it leaves float
// arithmetic. Doubles differ only at the ends of the range, and in the flags that they raise.
#pragma once

#include "jit/host_floats.hpp"
#include "jit/ir_machine.hpp"

namespace synth::jit {

class WatchedFloats {
 public:
  /// The host has one rounding mode at a time.
  static bool suit(FloatUse use) { return use.spu_single != use.spu_double; }

  /// Clears the flags, in the builder's block.
  WatchedFloats(Builder& b, FloatUse use);

  /// `guest` is a Form::guest_float.
  Vec compute(const Instr& guest, const std::array<Vec, 3>& operands);
  /// Makes a result fit for any use. Each must come here, or go on into one that does.
  Vec settle(const Vec& result);
  /// Not zero if a result or a flag so far could differ from the SPU's.
  Int failure();

  /// Only one slot of doubles has been inexact, as in scalar code, and the host cannot tell which
  /// is.
  Int is_likely_to_fail;
  /// Words from which the largest result shows.
  Greatest greatest;

 private:
  Builder& b_;
  bool has_doubles_;
  Int inexact_is_news_;
};

}  // namespace synth::jit

// The SPU's own floating point, exactly, with its FPSCR.
#pragma once

#include "machine/state.hpp"

namespace synth::semantics {

enum class SpuFloatOp : u8 { add, sub, mul, madd, msub, nmsub };

/// A Helper whose variant is a SpuFloatOp. It works in any host rounding mode.
V128 spu_single(machine::State& state, int variant, V128 a, V128 b, V128 c);

}  // namespace synth::semantics

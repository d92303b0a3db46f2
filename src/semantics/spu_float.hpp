// The SPU's own floating point, exactly, with its FPSCR.
#pragma once

#include "machine/state.hpp"

namespace synth::semantics {

enum class SpuFloatOp : u8 { add, sub, mul, madd, msub, nmsub };

/// A Helper whose variant is a SpuFloatOp. It works in any host rounding mode.
V128 spu_single(machine::State& state, int variant, V128 a, V128 b, V128 c);

enum class SpuEstimate : u8 { reciprocal, reciprocal_root, interpolate };
/// frest, frsqest and fi, as a Helper whose variant is a SpuEstimate.
V128 spu_estimate(machine::State& state, int variant, V128 a, V128 b, V128 c);

/// A Helper that flushes `a` to zero in the slots that `b` masks, and raises their underflow flags.
V128 spu_underflow(machine::State& state, int variant, V128 a, V128 b, V128 c);

enum class SpuDoubleOp : u8 { add, sub, mul, madd, msub, nmsub, nmadd, extend, round };
/// A Helper whose variant is a SpuDoubleOp.
V128 spu_double(machine::State& state, int variant, V128 a, V128 b, V128 c);

enum class SpuDoubleTest : u8 { equal, greater, equal_magnitude, greater_magnitude };
V128 spu_compare_doubles(machine::State& state, SpuDoubleTest test, V128 a, V128 b);
/// dftsv: the slots that hold one of the classes of special value.
V128 spu_test_doubles(V128 a, int classes);

inline constexpr u32 spu_rounding_modes = 0xF00;  // in the FPSCR's word 0
inline constexpr u32 spu_inexact = 0x800;         // in its words 1 and 2

}  // namespace synth::semantics

// The SPU's own floating point, exactly, with its FPSCR.
#pragma once

#include "machine/state.hpp"

namespace synth::semantics {

enum class SpuFloatOp : u8 { add, sub, mul, madd, msub, nmsub };

/// A Helper whose variant is a SpuFloatOp. It works in any host rounding mode.
V128 spu_single(machine::State& state, int variant, V128 a, V128 b, V128 c);

/// The table of frest or frsqest: bytes 0 to 2 of its entries, from the least, 16 to a quadword.
using EstimateTable = std::array<std::array<V128, 4>, 3>;
const EstimateTable& estimate_table(bool of_roots);
/// A Helper that returns `a`, and raises the divide-by-zero flags of the slots that `b` masks.
V128 spu_divide_by_zero(machine::State& state, int variant, V128 a, V128 b, V128 c);
/// A Helper for the end of fi: the sign and exponent of `a`, times 1 + `b` / 2^32, or one less in
/// the slots that `c` masks.
V128 spu_scale_estimate(machine::State& state, int variant, V128 a, V128 b, V128 c);

/// A Helper that flushes `a` to zero in the slots that `b` masks, and raises their underflow flags.
V128 spu_underflow(machine::State& state, int variant, V128 a, V128 b, V128 c);

enum class SpuDoubleOp : u8 { add, sub, mul, madd, msub, nmsub, nmadd, extend, round };
/// A Helper whose variant is a SpuDoubleOp.
V128 spu_double(machine::State& state, int variant, V128 a, V128 b, V128 c);

enum class SpuDoubleTest : u8 { equal, greater, equal_magnitude, greater_magnitude };
V128 spu_compare_doubles(machine::State& state, SpuDoubleTest test, V128 a, V128 b);
/// dftsv: the slots that hold one of the classes of special value.
V128 spu_test_doubles(V128 a, int classes);

/// The flags of singles, in each word of the FPSCR.
namespace spu_status {
inline constexpr u32 overflow = 4, underflow = 2, differs_from_ieee = 1;
}
inline constexpr u32 spu_rounding_modes = 0xF00;  // in the FPSCR's word 0
inline constexpr u32 spu_inexact = 0x800;         // in its words 1 and 2

}  // namespace synth::semantics

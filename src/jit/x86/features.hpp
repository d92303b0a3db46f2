// The host's instruction sets, and the vector primitives that are single instructions in them.
#pragma once

#include <asmjit/x86.h>

#include "jit/ir.hpp"

namespace synth::jit::x86 {

/// AVX2, FMA, BMI and LZCNT, which the back end takes for granted.
bool has_baseline();
/// The F, VL, BW, CD and DQ parts. Setting SYNTH_NO_AVX512 in the environment turns them off.
bool has_avx512();

/// The instruction for `result = op(a, b)`, or 0.
asmjit::InstId lane_instruction(Op op, Lane lane);

asmjit::InstId broadcast_instruction(Lane lane);

/// The count, if `count` is a constant with the same value in every lane.
std::optional<u64> uniform_count(const Instr& count, Lane lane);
/// The instruction that shifts by such a count, or 0.
asmjit::InstId shift_instruction(Op op, Lane lane);

/// The truth tables of vpternlog's three operands.
inline constexpr std::array truth_columns{0xF0, 0xCC, 0xAA};
/// The table of that function of three others.
int apply_truth_table(int table, int a, int b, int c);

}  // namespace synth::jit::x86

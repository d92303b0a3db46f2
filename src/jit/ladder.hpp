// A counted loop has several translations, each made when it is first needed. One that cannot go on
// hands the loop to a later rung, with the guest's registers in place.
//
// A widened rung is a variant and a level of care. Variants assume different values of the
// registers that steer shuffles and shifts, and the last assumes none. With more care, a rung takes
// more kinds of float. A rung that cannot be widened is a speculation, or else plain code. The last
// rung is plain, and runs anything.
#pragma once

namespace synth::jit::ladder {

inline constexpr int variants = 6, levels = 3;
inline constexpr int narrow = variants * levels, rungs = narrow + 1;

constexpr int variant_of(int rung) { return rung / levels; }
constexpr int care_of(int rung) { return rung % levels; }

}  // namespace synth::jit::ladder

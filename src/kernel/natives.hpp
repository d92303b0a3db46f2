// Instructions inside expressions.
#pragma once

#include "kernel/recorder.hpp"

namespace synth::kernel {

/// See `ex` for the operands.
ValueId apply_instruction(Recorder& r, const isa::Row& row, std::span<const Term> operands,
                          std::optional<DType> dtype);

}  // namespace synth::kernel

// Where values live, when the user asks: pinned registers, backing stores and local arrays.
#pragma once

#include "kernel/recorder.hpp"

namespace synth::kernel {

void pin(Recorder& r, VariableId variable, isa::Operand reg);

void store_variable(Recorder& r, VariableId variable);
std::vector<Scalar> stored_lanes(const Recorder& r, VariableId variable);

/// Sets a new local array to zeros, or to `contents` if there are any.
void fill_local_array(Recorder& r, int array, std::span<const Scalar> contents);

}  // namespace synth::kernel

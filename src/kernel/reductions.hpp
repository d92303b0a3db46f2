// What a parallel loop may do to a variable made outside it: fold values into it with one operator.
#pragma once

#include "kernel/recorder.hpp"

namespace synth::kernel {

/// Call for each assignment to an outer variable.
void note_update(Recorder& r, Scope& loop, VariableId variable, ValueId value);

/// Call as the loop closes. Fails if anything else has looked at a partial result.
void check_reductions(const Recorder& r, const Scope& loop);

}  // namespace synth::kernel

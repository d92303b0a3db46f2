// Finds where arrays that overlap, or workers that write the same place, would give a wrong result.
#pragma once

#include "kernel/arrays.hpp"

namespace synth::kernel {

// These note what the caller must guarantee about the arrays, or else make the kernel check it.

void note_access(Recorder& r, const ElementInfo& element, bool write);
/// By DMA or an atomic, where keeping workers apart is the user's business.
void note_explicit_access(Recorder& r, int array, bool write);
void note_call(Recorder& r, const SubroutineInfo& subroutine, bool depends_on_worker);
/// Call just before a closed loop is added.
void finish_arrays(Recorder& r, Scope& loop);

}  // namespace synth::kernel

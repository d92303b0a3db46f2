// Which lanes a reduction inside a vector loop takes. Those past the end of the arrays stay out if
// the vector derives from the loop's elements, even by way of a variable that is assigned later.
#pragma once

#include "kernel/recorder.hpp"

namespace synth::kernel {

/// Nothing if all lanes count.
std::optional<Node> lanes_to_reduce(Recorder& r, Node vector);

/// Call as a vector loop closes, when all its assignments are known.
void settle_reductions(Recorder& r, const Scope& loop);

}  // namespace synth::kernel

// The bounds of a range, in the type that its loop counts in.
#pragma once

#include "kernel/recorder.hpp"

namespace synth::frontend {

struct Bounds {
  kernel::Node start;
  kernel::Node stop;  // near enough to the start that their distance does not overflow
};

/// On an SPU, 32-bit counters are far cheaper; they serve where the bounds are known to be small.
Bounds loop_bounds(kernel::Recorder& r, kernel::Node start, kernel::Node stop, std::int64_t step);

}  // namespace synth::frontend

// Loads and stores of elements. A vector goes whole where it can, and otherwise lane by lane.
#pragma once

#include "kernel/arrays.hpp"

namespace synth::kernel {

Node load_element(Recorder& r, const ElementInfo& element);
void store_element(Recorder& r, const ElementInfo& element, ValueId value);

}  // namespace synth::kernel

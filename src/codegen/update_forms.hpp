// The PPE's loads and stores that also move their pointer.
#pragma once

#include "codegen/machine_code.hpp"

namespace synth::codegen {

/// Folds each pointer's increment into its first load or store, in the PPE loop that runs from the
/// label `items[top]` to the last item.
void use_update_forms(std::vector<Item>& items, std::size_t top);

}  // namespace synth::codegen

#pragma once

#include <vector>

#include "kernel/tree.hpp"

namespace synth::codegen {

/// By value: whether it is a read of a variable that can change before the value's last use. Any
/// other read can share the variable's register.
std::vector<bool> find_snapshots(const kernel::Tree& tree);

}  // namespace synth::codegen

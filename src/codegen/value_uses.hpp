// What the users of each value need of it.
#pragma once

#include <vector>

#include "kernel/tree.hpp"

namespace synth::codegen {

/// `x` if the value is the scalar bool `~x`, or else none.
kernel::ValueId negated(const kernel::Tree& tree, kernel::ValueId id);

/// Whether a branch computes this condition itself, from its arguments.
bool fuses_with_branch(const kernel::Tree& tree, kernel::ValueId id);

struct ValueUses {
  explicit ValueUses(const kernel::Tree& tree);

  struct Needs {
    /// A read of a variable that can change before the last use. Any other read can share the
    /// variable's register.
    bool snapshot = false;
    /// Something other than a branch uses it.
    bool data = false;
    /// A narrow integer must be extended to fill its register.
    bool high_bits = false;
  };

  std::vector<Needs> needs;   // by value
  std::vector<bool> is_read;  // by variable
};

}  // namespace synth::codegen

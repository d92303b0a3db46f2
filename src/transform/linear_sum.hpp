// An address as a constant and multiples of other values, so that neighbours can share a register.
#pragma once

#include <map>

#include "kernel/tree.hpp"

namespace synth::transform {

struct LinearSum {
  using Terms = std::map<kernel::ValueId, std::int64_t>;

  /// Adds `factor` times the value. It looks through the arithmetic that has at least `size` bytes,
  /// so the sum is right in that many.
  void add(const kernel::Tree& tree, kernel::ValueId id, std::int64_t factor, int size,
           int depth = 0);

  Terms terms;
  std::int64_t constant = 0;
};

}  // namespace synth::transform

// A number as a constant and multiples of values, which shows how far apart two addresses are.
#pragma once

#include <map>

#include "kernel/tree.hpp"

namespace synth::transform {

struct LinearSum {
  using Terms = std::map<kernel::ValueId, std::int64_t>;

  /// Of an element of `size` bytes. The sum is right in the width of the processor's addresses.
  static LinearSum address(const kernel::Tree& tree, kernel::ValueId array, kernel::ValueId index,
                           int size);

  [[nodiscard]] std::int64_t factor_of(kernel::ValueId id) const {
    const auto found = terms.find(id);
    return found != terms.end() ? found->second : 0;
  }

  Terms terms;
  std::int64_t constant = 0;
};

/// `sum` plus `factor` times `other`
LinearSum combined(LinearSum sum, std::int64_t factor, const LinearSum& other);

}  // namespace synth::transform

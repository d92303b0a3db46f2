// Whether a scalar loop can run several trips at once, and what must hold at run time if it does.
#pragma once

#include <map>

#include "transform/references.hpp"

namespace synth::transform {

struct SimdPlan {
  /// Two references, by index, that may meet.
  struct Pair {
    std::size_t store;
    std::size_t other;
    bool may_coincide;  // the other may have the store's own address
    bool may_lead;      // or any higher one
  };

  SimdPlan(const Tree& tree, const Loop& loop);

  /// The bytes within which two moving references affect each other.
  [[nodiscard]] int window(const Reference& reference) const {
    return strands * lanes * reference.size() + 32;
  }

  std::string obstacle;  // empty if there is none
  int lanes = 2;
  /// Vectors side by side, to fill the PPE's latencies. An SPU's optimiser does that itself.
  int strands = 1;
  std::vector<Reference> references;
  /// The reference that leading scalar trips bring to a whole quadword.
  std::optional<std::size_t> anchor;
  std::vector<Pair> pairs;
  std::vector<Check> checks;  // under conditions, so they may fail harmlessly
  std::map<VariableId, Op> reductions;
};

}  // namespace synth::transform

// The loops over tiles, and for each task a subroutine that fetches one tile while it computes the
// one before.
#pragma once

#include "transform/polyhedral/mapping.hpp"
#include "transform/polyhedral/plan.hpp"

namespace synth::transform::polyhedral {

/// An array in main memory, in the sizes of the builder's processor.
struct Argument {
  Argument(Builder& b, const Array& array, const Tree& source);

  /// The bytes from one element to the next along the axis. For -1, those of the whole.
  [[nodiscard]] Node pitch(int axis) const;

  Node address;
  std::vector<Node> extents;
  int size;
};

int bytes_for(const Plan& plan);
/// As Mapping::add_routines.
std::function<void()> add_driver(const Tree& source, const Plan& plan, const Transfers& transfers,
                                 Node room, const Outside& outside);

}  // namespace synth::transform::polyhedral

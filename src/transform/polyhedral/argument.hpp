// Where an array of a nest lies in main memory.
#pragma once

#include "kernel/node.hpp"
#include "transform/polyhedral/nest.hpp"

namespace synth::transform::polyhedral {

/// In the sizes of the builder's processor.
struct Argument {
  Argument(Builder& b, const Array& array, const Tree& source);

  /// The bytes from one element to the next along the axis. For -1, those of the whole.
  [[nodiscard]] Node pitch(int axis) const;

  Node address;
  std::vector<Node> extents;
  int size;
};

}  // namespace synth::transform::polyhedral

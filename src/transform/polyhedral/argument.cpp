#include "transform/polyhedral/argument.hpp"

#include "transform/values.hpp"

namespace synth::transform::polyhedral {

Argument::Argument(Builder& b, const Array& array, const Tree& source)
    : address(array_address(b, array.parameter)), size(size_of(array.dtype)) {
  for (int axis = 0; axis < source.signature.parameters[array.parameter].rank; ++axis) {
    const Node extent = array_extent(b, array.parameter, axis);
    if (axis < array.rank) {
      extents.push_back(extent);
    } else {
      extents[0] = extents[0] * extent;
    }
  }
}

Node Argument::pitch(int axis) const {
  Node bytes = extents[0].like(size);
  for (auto later = std::ssize(extents) - 1; later > axis; --later) bytes = extents[later] * bytes;
  return bytes;
}

}  // namespace synth::transform::polyhedral

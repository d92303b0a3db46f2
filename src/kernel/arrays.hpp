// The rules for arrays: declaring them, taking views, and checking subscripts.
#pragma once

#include "kernel/recorder.hpp"
#include "synth/kernel/arrays.hpp"

namespace synth::kernel {

// Arrays are named by their index in Recorder::arrays.

int add_array(Recorder& r, const object::Parameter& parameter);
/// Private to each worker, and not yet filled.
int add_local_array(Recorder& r, const std::string& name, DType dtype,
                    std::span<const std::int64_t> shape);
/// In main memory, with the dtype and axes of `like`.
int add_array_at(Recorder& r, ArrayInfo like, Node address);
/// A buffer of the innermost loop, or the one that it has for this array already.
int add_buffer(Recorder& r, int array, bool double_buffered, std::optional<bool> save);

/// Checks that the array is in scope. The reference is good until the next array is made.
const ArrayInfo& info_of(Recorder& r, int array);
Node size_of(Recorder& r, int array);
/// In elements.
Node stride_of(Recorder& r, int array, std::size_t axis);
/// Of the first element. The kernel, or another that it tells, may then write to the array.
Node expose_address(Recorder& r, int array);
/// The view without `axis`, at `index` along it.
int fix_axis(Recorder& r, int array, std::size_t axis, Node index);
/// As Python slices: a negative bound counts from the end, and one outside is clipped.
int slice_axis(Recorder& r, int array, std::size_t axis, std::optional<Node> start,
               std::optional<Node> stop, std::int64_t step);
/// Fills Tree::subscripts, for the element that has these indices in the view.
void note_subscripts(Recorder& r, const ArrayInfo& info, ValueId position,
                     std::span<const ValueId> indices);
/// A view with one axis.
int flatten(Recorder& r, int array);
/// The position of a checked subscript, in elements. A vector among them gives a vector.
Node position_of(Recorder& r, int array, std::span<const ValueId> indices);

struct ElementInfo {
  int array;
  Element::Position position;
};

/// A register of neighbours, whose last subscript counts vectors.
ElementInfo whole_vector(Recorder& r, int array, std::span<const ValueId> indices);

}  // namespace synth::kernel

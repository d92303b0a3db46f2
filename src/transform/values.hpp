// Small pieces of code that several passes build.
#pragma once

#include "kernel/node.hpp"
#include "object/abi.hpp"

namespace synth::transform {

using namespace kernel;

// What a kernel is given, in the sizes of the builder's processor

inline Node given_size(Builder& b, Op op, int number = 0) {
  return {b, b.declare({.op = op, .type = {object::size_dtype(b.tree.isa)}, .number = number})};
}
inline Node worker_rank(Builder& b) { return given_size(b, Op::rank); }
inline Node worker_count(Builder& b) { return given_size(b, Op::workers); }
inline Node array_extent(Builder& b, int parameter, int axis) {
  return given_size(b, Op::extent, parameter * max_rank + axis);
}
inline Node array_address(Builder& b, int parameter) {
  return {b, b.declare({.op = Op::parameter, .type = {DType::int64}, .number = parameter})};
}

inline Node storable(Node value) { return value.as(stored_dtype(value.dtype())); }

/// What further partial results of a reduction start from, so that the old total counts once.
/// Nothing if twice is the same.
inline std::optional<double> neutral_start(Op op) {
  if (op == Op::mul) return 1.0;
  return op == Op::add || op == Op::xor_ ? std::optional(-0.0) : std::nullopt;
}

}  // namespace synth::transform

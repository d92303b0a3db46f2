// The typing rules of operators and functions, and those that are built from simpler ones.
#pragma once

#include "kernel/recorder.hpp"

namespace synth::kernel {

/// An arithmetic, bit or shift operation on operands promoted to one type.
ValueId operate(Recorder& r, Op op, std::span<const ValueId> operands);
/// Exact whatever the operands' types.
ValueId compare(Recorder& r, Op op, ValueId a, ValueId b);
/// A number is true unless it is 0.
Node truth(Node value);
ValueId choose(Recorder& r, ValueId condition, ValueId a, ValueId b);
/// Integers become the smallest float that NumPy would choose, or float64 for a division.
ValueId to_float(Recorder& r, ValueId value, bool for_division);

/// `op` is add, min, max, and_ or or_.
Node reduce(Recorder& r, Op op, Node vector);
Node extract_lane(Recorder& r, Node vector, Node index);
Node insert_lane(Recorder& r, Node vector, Node index, ValueId scalar);
Node reinterpret(Recorder& r, Node value, DType to);
Node shuffle_lanes(Recorder& r, ValueId a, ValueId b, std::span<const int> lanes, bool both);
/// A whole exponent, or 0.5.
Node raise(Recorder& r, Node x, Scalar exponent);
/// Fails unless a vector can have this many.
void check_lanes(const Recorder& r, std::int64_t lanes);
/// 0 for an index outside the table.
Node look_up(Recorder& r, const ArrayView& entries, Node indices);

}  // namespace synth::kernel

#include "frontend/bounds.hpp"

#include <algorithm>
#include <cmath>

#include "object/abi.hpp"

namespace synth::frontend {
namespace {

using namespace kernel;

struct Interval {
  double low;
  double high;
};

/// Where an integer is known to lie.
Interval interval_of(Recorder& r, ValueId id, int depth = 0) {
  const Value& value = r.tree[id];
  const double top =
      std::ldexp(1.0, 8 * size_of(value.type.dtype) - (is_signed(value.type.dtype) ? 1 : 0));
  Interval own{is_signed(value.type.dtype) ? -top : 0, top - 1};
  const Interval extent{0, r.tree.isa == Isa::spu ? object::spu_max_extent : 0x1p48};
  if (value.op == Op::constant) return {value.scalar().as<double>(), value.scalar().as<double>()};
  if (value.op == Op::extent || value.op == Op::buffer_extent) return extent;
  if (value.op == Op::rank || value.op == Op::workers) return {0, 64};
  if (depth > 6) return own;
  const auto of = [&](ValueId part) { return interval_of(r, part, depth + 1); };
  Interval found = own;
  if (const Scope* scope = value.op == Op::index
                               ? r.find_scope([&](const Scope& s) { return s.loop.index == id; })
                               : nullptr) {
    const Interval begin = of(scope->loop.begin);
    const Interval end = of(scope->loop.end);
    found = scope->loop.step > 0 ? Interval{begin.low, std::max(begin.low, end.high)}
                                 : Interval{std::min(end.low, begin.high), begin.high};
  } else if (value.op == Op::convert && is_integer(r.type(value.args[0]).dtype)) {
    // Besides a loop's index, the only word that is weakened is an SPU's size.
    const bool is_size = value.type.weak && r.type(value.args[0]).dtype == DType::int32 &&
                         r.tree[value.args[0]].op > Op::buffer_extent;
    found = is_size ? extent : of(value.args[0]);
  } else if (value.op == Op::add || value.op == Op::sub) {
    const Interval a = of(value.args[0]);
    const Interval b = of(value.args[1]);
    found = value.op == Op::add ? Interval{a.low + b.low, a.high + b.high}
                                : Interval{a.low - b.high, a.high - b.low};
  }
  return found.low >= own.low && found.high <= own.high ? found : own;
}

}  // namespace

Bounds loop_bounds(Recorder& r, Node start, Node stop, std::int64_t step) {
  const Interval first = interval_of(r, start.id());
  const Interval last = interval_of(r, stop.id());
  const double low = std::min(first.low, last.low);
  const double high = std::max(first.high, last.high);
  // The margins leave room for what unrolling and sharing add.
  if (r.tree.isa == Isa::spu && low >= -0x1p26 && high <= object::spu_max_extent + 0x1p26 &&
      std::abs(step) <= 1 << 13) {
    return {start.as(DType::int32), stop.as(DType::int32)};
  }
  start = start.as(DType::int64);
  stop = stop.as(DType::int64);
  if (low >= -0x1p61 && high <= 0x1p61) return {start, stop};
  return {start, step > 0 ? stop.max(start) : stop.min(start)};
}

}  // namespace synth::frontend

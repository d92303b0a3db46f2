#include "synth/kernel/variables.hpp"

#include <fmt/core.h>

#include "kernel/operations.hpp"
#include "kernel/promotion.hpp"

namespace synth {
namespace {

DType lane_dtype(Type value, std::optional<DType> dtype) {
  return dtype.value_or(!value.weak             ? value.dtype
                        : is_float(value.dtype) ? DType::float32
                                                : DType::int32);
}

}  // namespace

Variable var(Stream& c, const Term& initial, std::optional<DType> dtype, std::optional<Pin> reg) {
  return Variable({c.stage(initial), initial.where}, dtype, {}, reg);
}

Variable vector(Stream& c, const Term& initial, const VectorOptions& options) {
  const Expr value = c.stage(initial);
  const DType dtype = lane_dtype(value.type(), options.dtype);
  const int lanes =
      options.lanes.value_or(value.type().is_vector() ? value.type().lanes : 16 / size_of(dtype));
  kernel::check_lanes(*c.recorder(), lanes);
  return Variable({value, initial.where}, dtype, lanes, options.reg);
}

Variable vector(Stream& c, std::span<const Scalar> lanes, const VectorOptions& options,
                Where where) {
  kernel::Recorder& r = c.recorder()->at(where);
  kernel::check_lanes(r, std::ssize(lanes));
  if (options.lanes && *options.lanes != std::ssize(lanes))
    r.fail(fmt::format("the vector needs {} values, not {}", *options.lanes, lanes.size()));
  std::vector<kernel::ValueId> values;
  for (const Scalar& lane : lanes) values.push_back(r.operand(lane));
  Type common = r.type(values[0]);
  for (const kernel::ValueId value : values) common = kernel::promote(common, r.type(value));
  const DType dtype = lane_dtype(common, options.dtype);
  for (const kernel::ValueId value : values) r.coerce(value, {dtype});  // checks that each fits
  const kernel::Node all(r, r.constant(kernel::stored_dtype(dtype), lanes));
  const kernel::ValueId initial = all.as(dtype).id();
  return Variable({Expr({c.recorder(), initial}), where}, {}, {}, options.reg);
}

}  // namespace synth

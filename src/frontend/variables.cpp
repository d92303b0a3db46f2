#include "synth/kernel/variables.hpp"

#include <fmt/core.h>

#include "kernel/promotion.hpp"
#include "kernel/recorder.hpp"

namespace synth {
namespace {

Type vector_type(Type lane, std::optional<DType> dtype) {
  if (!dtype)
    dtype = !lane.weak ? lane.dtype : is_float(lane.dtype) ? DType::float32 : DType::int32;
  return {*dtype, 16 / size_of(*dtype)};
}

}  // namespace

Variable var(Stream& c, const Term& initial, std::optional<DType> dtype) {
  return Variable({c.stage(initial), initial.where}, dtype);
}

Variable vector(Stream& c, const Term& initial, std::optional<DType> dtype) {
  kernel::Recorder& r = c.recorder()->at(initial.where);
  const kernel::ValueId value = r.operand(initial);
  return Variable(
      {Expr({c.recorder(), r.coerce(value, vector_type(r.type(value), dtype))}), initial.where});
}

Variable vector(Stream& c, std::span<const Scalar> lanes, std::optional<DType> dtype, Where where) {
  kernel::Recorder& r = c.recorder()->at(where);
  if (lanes.empty()) r.fail("a vector needs a value for each lane");
  std::vector<kernel::ValueId> values;
  for (const Scalar& lane : lanes) values.push_back(r.operand(lane));
  Type common = r.type(values[0]);
  for (const kernel::ValueId value : values) common = kernel::promote(common, r.type(value));
  const Type type = vector_type(common, dtype);
  if (static_cast<int>(lanes.size()) != type.lanes) {
    r.fail(fmt::format("{} needs {} values, not {}", type.str(), type.lanes, lanes.size()));
  }
  for (const kernel::ValueId value : values)
    r.coerce(value, {type.dtype});  // checks that each fits
  return Variable({Expr({c.recorder(), r.constant(type.dtype, lanes)}), where});
}

}  // namespace synth

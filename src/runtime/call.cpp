#include "synth/runtime/call.hpp"

#include <fmt/core.h>

#include "support/plural.hpp"

namespace synth {

Scalar Result::lane(int index) const {
  const int offset = index * size_of(dtype);
  return Scalar::from_bits(dtype, bits.at(offset / 8) >> 8 * (offset % 8));
}

Scalar Result::checked(int index, int wanted_lanes, DType wanted) const {
  if (lanes == 0) throw TypeError("the kernel returns nothing");
  if (lanes != wanted_lanes)
    throw TypeError(
        fmt::format("the kernel returns {}, not {}", plural(lanes, "lane"), wanted_lanes));
  const Scalar value = lane(index);
  if (!value.fits(wanted))
    throw ValueError(fmt::format("the result {} does not fit {}", value.str(), name_of(wanted)));
  return value;
}

}  // namespace synth

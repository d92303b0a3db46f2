#include <fmt/core.h>

#include "synth/kernel/values.hpp"

namespace synth {

std::string Type::str() const {
  return is_vector() ? fmt::format("a vector of {} {}", lanes, name_of(dtype))
                     : std::string(name_of(dtype));
}

}  // namespace synth

// A finished program as bytes that hold no host address, for a file or for another process.
#pragma once

#include "object/program.hpp"

namespace synth::object {

/// Bound arrays go along with the contents that they have now.
std::vector<std::uint8_t> pack(const Program& program);
/// Throws a ValueError that says what is wrong with the bytes.
Program unpack(std::span<const std::uint8_t> bytes);

}  // namespace synth::object

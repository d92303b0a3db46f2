// A processor's registers, as the host sees them.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <variant>

namespace synth {

/// From the preferred slot on.
using Quadword = std::array<std::uint32_t, 4>;
using RegisterValue = std::variant<std::uint64_t, double, Quadword>;

/// An SPU has "r0" to "r127", "fpscr" and "srr0". A PPE thread has "r0" to "r31", likewise "f" and
/// "v", and "lr", "ctr", "cr", "xer" and "fpscr".
using Registers = std::map<std::string, RegisterValue, std::less<>>;

}  // namespace synth

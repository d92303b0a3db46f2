// Pieces of text that the views and the debugger share.
#pragma once

#include <optional>
#include <string>

#include "machine/quadword.hpp"
#include "synth/isa/instruction.hpp"
#include "synth/support/dtype.hpp"
#include "synth/support/registers.hpp"

namespace synth::inspect {

/// With the address that a relative operand stands for.
std::string describe_word(Isa isa, u64 address, u32 word);
/// A user's text with nothing in it that a terminal would obey.
std::string printable(std::string text);

std::string format_lane(Scalar value, bool is_hex);
/// A star follows each lane that differs in `before`.
std::string format_register(const RegisterValue& value, std::optional<DType> lanes = {},
                            const RegisterValue* before = nullptr);

}  // namespace synth::inspect

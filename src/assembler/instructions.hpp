// Reads an instruction's mnemonic and operands.
#pragma once

#include "assembler/sections.hpp"

namespace synth::assembler {

/// `mnemonic` is in lower case, and `in` stands right after it.
Draft parse_instruction(Isa isa, const std::string& mnemonic, Position position, Scanner& in,
                        Expressions& expressions, Value here);

}  // namespace synth::assembler

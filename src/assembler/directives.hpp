// The directives for data, alignment, sections and symbols.
#pragma once

#include "assembler/sections.hpp"

namespace synth::assembler {

struct Unit {
  Isa isa;
  Expressions& expressions;
  Sections& sections;
};

/// `name` is in lower case. Returns false if there is no such directive.
bool run_directive(const Unit& unit, const std::string& name, Scanner& in);

/// `name = expression`, with `in` at the expression. Assigning to "." moves forward.
void assign_symbol(const Unit& unit, std::string_view name, Scanner& in);

}  // namespace synth::assembler

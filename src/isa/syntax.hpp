// Writes instructions in GNU assembler syntax.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>

#include "isa/table.hpp"

namespace synth::isa {

/// "a general register", "an integer" and so on.
std::string_view describe(Kind kind);
/// What stands before an operand's number.
inline std::string_view prefix_of(Kind kind) {
  static constexpr std::array<std::string_view, 7> prefixes{"%r", "%f", "%v", "%cr", "$", "", ""};
  return prefixes[static_cast<std::size_t>(kind)];
}
std::string format_operand(const Field& field, std::int32_t value);
std::string format(const Row& row, const std::function<std::string(std::size_t)>& operand_text);
/// The row with its field names, such as "lwz RT,D(RA0)".
std::string usage(const Row& row);

/// One word as text. A word that no row encodes exactly is a `.long`.
std::string disassemble(Isa isa, std::uint32_t word);
/// Whether a name can be written as a label as it stands.
bool is_plain_symbol(const std::string& name);

/// Names for words, by index. One that is no plain symbol is left out of a listing.
using Names = std::multimap<std::size_t, std::string>;

/// Source that assembles to the same words, with labels at the targets of branches. The words from
/// `text_words` on are data.
std::string disassemble(Isa isa, std::span<const std::uint32_t> words,
                        std::size_t text_words = SIZE_MAX, const Names& names = {},
                        const Names& comments = {});

}  // namespace synth::isa

#include "isa/syntax.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace synth::isa {
namespace {

bool encodes(const Row& row, std::uint32_t word) {
  if ((word & row.encoding.bits) != row.encoding.bits) return false;
  std::uint32_t rebuilt = row.encoding.bits;
  for (const Field* field : row.operands()) {
    const std::int32_t value = field->layout.extract(word);
    if (!field->accepts(value)) return false;
    rebuilt = field->layout.insert(rebuilt, value);
  }
  return rebuilt == word;
}

/// For each row, its extended mnemonics in table order.
std::vector<std::vector<const Row*>> find_aliases(Isa isa) {
  std::vector<std::vector<const Row*>> aliases(rows(isa).size());
  for (const Row& row : rows(isa)) {
    if (row.alias) aliases[row.base().index()].push_back(&row);
  }
  return aliases;
}

/// The most readable row that gives exactly this word.
const Row* spelling(Isa isa, std::uint32_t word) {
  static const auto* const aliases = new std::array{find_aliases(Isa::ppc), find_aliases(Isa::spu)};
  const Row* base = decode(isa, word);
  if (base == nullptr) return nullptr;
  for (const Row* alias : (*aliases)[static_cast<std::size_t>(isa)][base->index()]) {
    if (encodes(*alias, word)) return alias;
  }
  return encodes(*base, word) ? base : nullptr;
}

std::string data_word(std::uint32_t word) { return fmt::format(".long 0x{:08x}", word); }

}  // namespace

std::string_view describe(Kind kind) {
  constexpr std::array names{"a general register",
                             "a floating-point register",
                             "a VMX register",
                             "a condition field",
                             "an SPU register",
                             "an integer",
                             "a label"};
  return names[static_cast<std::size_t>(kind)];
}

std::string format_operand(const Field& field, std::int32_t value) {
  if (field.role == Role::read_or_zero && value == 0) return "0";
  if (field.role == Role::channel) return "$" + channel_name(value);
  if (field.role == Role::relative) return fmt::format(".{:+}", value);
  constexpr std::array prefixes{"%r", "%f", "%v", "%cr", "$", "", ""};
  return prefixes[static_cast<std::size_t>(field.kind)] + std::to_string(value);
}

std::string format(const Row& row, const std::function<std::string(std::size_t)>& operand_text) {
  std::string text = row.mnemonic();
  for (std::size_t i = 0; i < row.arity; ++i) {
    if (i > 0 && row.fields[i - 1]->role == Role::offset) {
      text += '(' + operand_text(i) + ')';
    } else {
      text += (i == 0 ? ' ' : ',') + operand_text(i);
    }
  }
  return text;
}

std::string usage(const Row& row) {
  return format(row, [&](std::size_t i) { return std::string(row.fields[i]->name); });
}

std::string disassemble(Isa isa, std::uint32_t word) {
  const Row* row = spelling(isa, word);
  if (row == nullptr) return data_word(word);
  return format(*row, [&](std::size_t i) {
    return format_operand(*row->fields[i], row->fields[i]->layout.extract(word));
  });
}

std::string disassemble(Isa isa, std::span<const std::uint32_t> words) {
  std::vector<std::string> lines(words.size());
  std::vector<bool> is_target(words.size());
  for (std::size_t at = 0; at < words.size(); ++at) {
    const Row* row = spelling(isa, words[at]);
    lines[at] = row == nullptr ? data_word(words[at]) : format(*row, [&](std::size_t i) {
      const Field& field = *row->fields[i];
      const std::int32_t value = field.layout.extract(words[at]);
      const std::size_t target = at + static_cast<std::size_t>(value / 4);
      if (field.role != Role::relative || target >= words.size()) {
        return format_operand(field, value);
      }
      is_target[target] = true;
      return fmt::format(".L{:x}", 4 * target);
    });
  }
  std::string text;
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (is_target[at]) text += fmt::format(".L{:x}:\n", 4 * at);
    text += "    " + lines[at] + '\n';
  }
  return text;
}

}  // namespace synth::isa

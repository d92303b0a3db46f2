#include "isa/syntax.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace synth::isa {
namespace {

bool encodes(const Row& row, std::uint32_t word) {
  if ((word & row.encoding.bits) != row.encoding.bits || !row.encoding.listed) return false;
  std::uint32_t rebuilt = row.encoding.bits;
  for (const Field* field : row.operands()) {
    const std::int32_t value = field->layout.extract(word);
    if (!field->accepts(value)) return false;
    rebuilt = field->layout.insert(rebuilt, value);
  }
  return rebuilt == word && !row.overwrites_its_address(row.extract(word));
}

/// For each row, its extended mnemonics in table order.
std::vector<std::vector<const Row*>> find_aliases(Isa isa) {
  std::vector<std::vector<const Row*>> aliases(rows(isa).size());
  for (const Row& row : rows(isa)) {
    if (row.alias && row.encoding.listed) aliases[row.base().index()].push_back(&row);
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

/// An optional operand that is 0 is left out.
std::string format_word(const Row& row, std::uint32_t word, auto operand_text) {
  const auto values = row.extract(word);
  std::size_t given = row.arity;
  for (std::size_t i = row.arity; i-- > 0 && (!row.fields[i]->optional || values[i] == 0);) {
    if (row.fields[i]->optional && row.fields[i]->name != "L") --given;
  }
  return format(row, [&](std::size_t i) {
    return row.is_given(i, given) ? operand_text(*row.fields[i], values[i]) : std::string();
  });
}

/// A word that runs, but that GNU as would not write, is data with its meaning in a comment.
std::string instruction_text(Isa isa, std::uint32_t word, auto operand_text) {
  if (const Row* row = spelling(isa, word)) return format_word(*row, word, operand_text);
  const Row* row = decode(isa, word);
  return row == nullptr ? data_word(word)
                        : data_word(word) + "  # " + format_word(*row, word, format_operand);
}

}  // namespace

bool is_plain_symbol(const std::string& name) {
  const auto is_letter = [](char c) {
    return c == '_' || c == '.' || ((c | 32) >= 'a' && (c | 32) <= 'z');
  };
  const auto is_part = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); };
  return name != "." && !name.starts_with(".L") && is_letter(name[0]) &&
         std::ranges::all_of(name, is_part);
}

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
  if (field.role == Role::special) return "$sp" + std::to_string(value);
  if (field.role == Role::channel) return "$" + channel_name(value);
  if (field.role == Role::relative) return fmt::format(".{:+}", value);
  return std::string(prefix_of(field.kind)) + std::to_string(value);
}

std::string format(const Row& row, const std::function<std::string(std::size_t)>& operand_text) {
  std::string text = row.mnemonic();
  char separator = ' ';
  for (std::size_t i = 0; i < row.arity; ++i) {
    const std::string operand = operand_text(i);
    if (i > 0 && row.fields[i - 1]->role == Role::offset) {
      text.append("(").append(operand).append(")");
    } else if (!operand.empty()) {
      (text += std::exchange(separator, ',')) += operand;
    }
  }
  return text;
}

std::string usage(const Row& row) {
  return format(row, [&](std::size_t i) { return std::string(row.fields[i]->name); });
}

std::string disassemble(Isa isa, std::uint32_t word) {
  return instruction_text(isa, word, format_operand);
}

std::string disassemble(Isa isa, std::span<const std::uint32_t> words, std::size_t text_words,
                        const Names& names, const Names& comments) {
  std::vector<std::string> lines(words.size());
  std::vector<bool> is_target(words.size());
  for (std::size_t at = 0; at < words.size(); ++at) {
    const auto operand_text = [&](const Field& field, std::int32_t value) {
      const std::size_t target = at + static_cast<std::size_t>(value / 4);
      if (field.role != Role::relative || target >= words.size())
        return format_operand(field, value);
      if (const auto it = names.find(target); it != names.end() && is_plain_symbol(it->second))
        return it->second;
      is_target[target] = true;
      return fmt::format(".L{:x}", 4 * target);
    };
    lines[at] =
        at < text_words ? instruction_text(isa, words[at], operand_text) : data_word(words[at]);
  }
  std::string text;
  auto name = names.begin();
  for (std::size_t at = 0; at < words.size(); ++at) {
    for (; name != names.end() && name->first == at; ++name) {
      if (is_plain_symbol(name->second)) text.append(name->second).append(":\n");
    }
    if (is_target[at]) text += fmt::format(".L{:x}:\n", 4 * at);
    if (const auto comment = comments.find(at); comment != comments.end()) {
      // After two signs, GNU as takes no line for a note of its preprocessor.
      text += "    ## ";
      for (const char c : comment->second) text += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
      text += '\n';
    }
    text.append("    ").append(lines[at]).append("\n");
  }
  return text;
}

}  // namespace synth::isa

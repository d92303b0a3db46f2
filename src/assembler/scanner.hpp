// Statements, and a cursor that reads the pieces of one.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace synth::assembler {

struct Position {
  int line = 0;
  int column = 0;
  int called_from = 0;  // the line that invoked the outermost macro, if any
};

/// A mistake in the source. `assemble` adds the file's name.
struct Mistake {
  Position position;
  std::string message;
};

/// Without comments, and with at least one character that is not blank.
struct Statement {
  std::string_view text;
  Position position;
};

/// Blanks the comments of `source`, and returns views of its statements.
std::vector<Statement> split_statements(std::string& source);

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_name_part(char c) {
  return ((c | 32) >= 'a' && (c | 32) <= 'z') || is_digit(c) || c == '_' || c == '.' || c == '$' ||
         (c & 0x80) != 0;
}
std::string lower_case(std::string_view text);
/// The user's text as it appears in a message: quoted, short and printable.
std::string quoted(std::string_view text);

/// Every reading function skips the blanks in front.
class Scanner {
 public:
  explicit Scanner(const Statement& statement)
      : text_(statement.text), start_(statement.position) {}

  /// The next character, or 0 at the end.
  char peek() {
    while (at_ < text_.size() && is_blank(text_[at_])) ++at_;
    return ahead(0);
  }
  /// Does not skip blanks.
  [[nodiscard]] char ahead(std::size_t distance) const {
    return at_ + distance < text_.size() ? text_[at_ + distance] : '\0';
  }
  void skip(std::size_t count) { at_ += count; }
  [[nodiscard]] bool follows_blank() const { return at_ > 0 && is_blank(text_[at_ - 1]); }
  bool at_end() { return peek() == '\0'; }

  bool take(char wanted) {
    if (peek() != wanted) return false;
    ++at_;
    return true;
  }
  void expect(char wanted);
  void expect_end();

  /// A run of name characters, perhaps empty.
  std::string_view word() {
    peek();
    const std::size_t first = at_;
    while (is_name_part(ahead(0))) ++at_;
    return text_.substr(first, at_ - first);
  }
  /// A short decimal number that is a whole operand, after `prefix`. Most operands are no more.
  std::optional<int> plain_number(std::string_view prefix) {
    peek();
    if (!text_.substr(at_).starts_with(prefix)) return std::nullopt;
    std::size_t end = prefix.size();
    int number = 0;
    while (is_digit(ahead(end)) && end < 9) number = 10 * number + ahead(end++) - '0';
    const bool octal = ahead(prefix.size()) == '0' && end > prefix.size() + 1;
    const char next = ahead(end);
    if (end == prefix.size() || octal ||
        (next != ',' && next != '(' && next != ')' && next != '\0'))
      return std::nullopt;
    at_ += end;
    return number;
  }
  std::string_view name();
  /// A string in double quotes, with its escapes replaced.
  std::string string();
  /// One character of a string or a character constant.
  char character();
  /// Up to the next comma outside quotes and parentheses, without the blanks around.
  std::string_view argument();
  std::string_view rest() {
    peek();
    return text_.substr(at_);
  }

  Position position() {
    peek();
    return {start_.line, start_.column + static_cast<int>(at_), start_.called_from};
  }
  [[noreturn]] void fail(std::string message) { throw Mistake{position(), std::move(message)}; }
  [[noreturn]] void unexpected(std::string_view wanted);

 private:
  std::string_view text_;
  Position start_;
  std::size_t at_ = 0;
};

}  // namespace synth::assembler

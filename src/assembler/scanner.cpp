#include "assembler/scanner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

namespace synth::assembler {
namespace {

int hex_value(char c) {
  return is_digit(c) ? c - '0' : (c | 32) >= 'a' && (c | 32) <= 'f' ? (c | 32) - 'a' + 10 : -1;
}

/// The length of the string or character constant that `text` starts with. It ends with its line.
std::size_t quote_length(std::string_view text) {
  const auto step = [&](std::size_t at) {
    return at + (text[at] == '\\' && at + 1 < text.size() && text[at + 1] != '\n' ? 2 : 1);
  };
  const auto inside = [&](std::size_t at) { return at < text.size() && text[at] != '\n'; };
  std::size_t at = 1;
  if (text[0] == '\'') {
    if (inside(at)) at = step(at);
  } else {
    while (inside(at) && text[at] != '"') at = step(at);
  }
  return at + (inside(at) && text[at] == text[0] ? 1 : 0);
}

/// Whether the character can end a statement, or start a comment or a quote.
constexpr bool is_special(char c) {
  constexpr auto bit = [](char x) { return std::uint64_t{1} << x; };
  constexpr std::uint64_t set =
      bit('\0') | bit('\n') | bit('\r') | bit(';') | bit('#') | bit('/') | bit('"') | bit('\'');
  return static_cast<unsigned char>(c) < 64 && ((set >> c) & 1) != 0;
}

class Splitter {
 public:
  explicit Splitter(std::string& source) : source_(source) {}

  std::vector<Statement> run() {
    statements_.reserve(source_.size() / 16);
    if (source_.starts_with("\xEF\xBB\xBF")) at_ = line_start_ = first_ = 3;
    while (at_ < source_.size()) {
      const char c = source_[at_];
      if (!is_special(c)) {
        at_ = std::find_if(source_.begin() + static_cast<std::ptrdiff_t>(at_), source_.end(),
                           [](char x) { return is_special(x); }) -
              source_.begin();
      } else if (c == '\n' || c == ';') {
        end_statement(at_ + 1);
      } else if (c == '#' || (c == '/' && source_[at_ + 1] == '/')) {
        end_statement(std::find_if(source_.begin() + static_cast<std::ptrdiff_t>(at_),
                                   source_.end(), [](char x) { return x == '\n' || x == '\r'; }) -
                      source_.begin());
      } else if (c == '/' && source_[at_ + 1] == '*') {
        blank_comment();
      } else if (c == '\0' || (c == '\r' && source_[at_ + 1] != '\n' && at_ + 1 < source_.size())) {
        throw Mistake{
            position(at_),
            c == '\0'
                ? "there is a null byte; save the source as UTF-8"
                : "there is a lone carriage return; save the source with LF or CRLF line ends"};
      } else {
        at_ += c == '"' || c == '\'' ? quote_length(std::string_view(source_).substr(at_)) : 1;
      }
    }
    end_statement(at_);
    return std::move(statements_);
  }

 private:
  [[nodiscard]] Position position(std::size_t at) const {
    return {line_, static_cast<int>(at - line_start_) + 1};
  }

  void end_statement(std::size_t next) {
    const std::string_view text = std::string_view(source_).substr(first_, at_ - first_);
    if (!std::ranges::all_of(text, is_blank)) statements_.push_back({text, position(first_)});
    if (source_[at_] == '\n') {
      ++line_;
      line_start_ = next;
    }
    first_ = at_ = next;
  }

  void blank_comment() {
    const std::size_t end = source_.find("*/", at_ + 2);
    if (end == std::string::npos) throw Mistake{position(at_), "this comment is never closed"};
    while (at_ < end + 2) {
      if (source_[at_] == '\n') {
        end_statement(at_ + 1);
      } else {
        source_[at_++] = ' ';
      }
    }
  }

  std::string& source_;
  std::vector<Statement> statements_;
  std::size_t at_ = 0;
  std::size_t first_ = 0;  // of the current statement
  std::size_t line_start_ = 0;
  int line_ = 1;
};

}  // namespace

std::vector<Statement> split_statements(std::string& source) { return Splitter(source).run(); }

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c | 32) : c;
  return lower;
}

std::string quoted(std::string_view text) {
  constexpr std::size_t limit = 60;
  std::string shown = "'";
  for (const char c : text.substr(0, limit)) {
    shown += c >= ' ' && c <= '~' ? std::string(1, c)
                                  : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return shown + (text.size() > limit ? "...'" : "'");
}

void Scanner::unexpected(std::string_view wanted) {
  std::string_view found = rest();
  while (!found.empty() && is_blank(found.back())) found.remove_suffix(1);
  fail(fmt::format("expected {}, found {}", wanted,
                   found.empty() ? "the end of the statement" : quoted(found)));
}

void Scanner::expect(char wanted) {
  if (!take(wanted)) unexpected(quoted({&wanted, 1}));
}

void Scanner::expect_end() {
  if (!rest().empty()) unexpected("the end of the statement");
}

std::string_view Scanner::name() {
  if (is_digit(peek()) || !is_name_part(peek())) unexpected("a name");
  return word();
}

char Scanner::character() {
  if (at_ >= text_.size()) fail("the quote is never closed");
  if (text_[at_++] != '\\' || at_ == text_.size()) return text_[at_ - 1];
  unsigned value = 0;
  if ((ahead(0) | 32) == 'x') {
    for (++at_; hex_value(ahead(0)) >= 0; ++at_) value = value * 16 + hex_value(ahead(0));
  } else if (is_digit(ahead(0))) {
    for (int digits = 0; digits < 3 && is_digit(ahead(0)); ++digits)
      value = value * 8 + text_[at_++] - '0';
  } else {
    const std::size_t known = std::string_view("bfnrtv").find(text_[at_++]);
    return known == std::string_view::npos ? text_[at_ - 1] : "\b\f\n\r\t\v"[known];
  }
  return static_cast<char>(value);
}

std::string Scanner::string() {
  expect('"');
  std::string value;
  while (ahead(0) != '"') value += character();
  ++at_;
  return value;
}

std::string_view Scanner::argument() {
  peek();
  const std::size_t first = at_;
  std::size_t end = at_;
  for (int depth = 0; at_ < text_.size() && (text_[at_] != ',' || depth > 0);) {
    const char c = text_[at_];
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    at_ += c == '"' || c == '\'' ? quote_length(text_.substr(at_)) : 1;
    if (!is_blank(c)) end = at_;
  }
  return text_.substr(first, end - first);
}

}  // namespace synth::assembler

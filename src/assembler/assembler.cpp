// Runs the statements: labels, conditionals, macros and repeats. The rest it hands on.
#include "assembler/assembler.hpp"

#include <fmt/core.h>

#include "assembler/directives.hpp"
#include "assembler/instructions.hpp"
#include "assembler/macros.hpp"
#include "synth/support/error.hpp"

namespace synth::assembler {
namespace {

constexpr int max_nesting = 256;
constexpr std::size_t max_source_size = 1 << 30;

using Statements = std::span<const Statement>;

/// Passes over the labels, and returns the word after them.
std::string_view first_word(Scanner& in, auto on_label) {
  while (true) {
    const std::string_view word = in.word();
    if (word.empty() || !in.take(':')) return word;
    on_label(word);
  }
}

std::string keyword_of(const Statement& statement) {
  Scanner in(statement);
  return lower_case(first_word(in, [](std::string_view /*label*/) {}));
}

bool is_repeat(const std::string& keyword) {
  return keyword == ".rept" || keyword == ".irp" || keyword == ".irpc";
}

class Assembler {
 public:
  Assembler(Isa isa, const char* file)
      : sections_(isa, expressions_, file), unit_{isa, expressions_, sections_} {}

  object::Program assemble(Statements statements, std::uint32_t origin) {
    run(statements, {1, 1});
    return sections_.finish(origin);
  }

 private:
  struct Condition {
    Position position;
    bool active;
    bool settled;  // no later branch can be taken
    bool had_else = false;
  };
  enum class Exit : std::uint8_t { no, macro, source };

  void run(Statements statements, Position call) {
    if (++nesting_ > max_nesting) throw Mistake{call, "macros and repeats nest more than 256 deep"};
    std::vector<Condition> conditions;
    while (!statements.empty() && exit_ == Exit::no) {
      Scanner in(statements.front());
      statements = statements.subspan(1);
      const bool active = conditions.empty() || conditions.back().active;
      Position position = in.position();
      const std::string_view word = first_word(in, [&](std::string_view label) {
        if (active) expressions_.define_label(label, sections_.here(), in);
        position = in.position();
      });
      const std::string keyword = lower_case(word);
      if (word.starts_with('.') && run_conditional(keyword, position, in, conditions)) continue;
      if (active) run_statement(word, keyword, position, in, statements);
    }
    if (!conditions.empty() && exit_ == Exit::no)
      throw Mistake{conditions.back().position, "this .if has no .endif"};
    --nesting_;
  }

  void run_statement(std::string_view word, const std::string& keyword, Position position,
                     Scanner& in, Statements& following) {
    if (word.empty()) {
      if (!in.rest().empty()) in.unexpected("a label, an instruction or a directive");
    } else if (Scanner ahead = in; ahead.take('=')) {
      assign_symbol(unit_, word, ahead);
      ahead.expect_end();
    } else if (const auto macro = macros_.empty() ? macros_.end() : macros_.find(keyword);
               macro != macros_.end()) {
      run(expander_.expand(macro->second, bind_arguments(macro->second, in), position), position);
      if (exit_ == Exit::macro) exit_ = Exit::no;
    } else if (word[0] != '.') {
      sections_.add(
          parse_instruction(unit_.isa, keyword, position, in, expressions_, sections_.here()));
    } else if (!run_directive(unit_, keyword, in)) {
      run_macro_directive(keyword, position, in, following);
    }
  }

  bool holds(const std::string& keyword, Position position, Scanner& in) {
    const std::string_view test = std::string_view(keyword).substr(keyword.find("if") + 2);
    if (test == "def" || test == "ndef" || test == "notdef")
      return expressions_.is_defined(in.name()) == (test == "def");
    if (test == "b" || test == "nb") return split_arguments(in).empty() == (test == "b");
    if (test == "c" || test == "nc" || test == "eqs" || test == "nes") {
      const std::string_view first = in.argument();
      in.expect(',');
      return (first == in.argument()) == (test[0] != 'n');
    }
    const std::int64_t n = expressions_.parse_number(in, sections_.here());
    const std::array<std::pair<std::string_view, bool>, 7> tests{{{"", n != 0},
                                                                  {"ne", n != 0},
                                                                  {"eq", n == 0},
                                                                  {"lt", n < 0},
                                                                  {"le", n <= 0},
                                                                  {"gt", n > 0},
                                                                  {"ge", n >= 0}}};
    for (const auto& [name, result] : tests) {
      if (name == test) return result;
    }
    throw Mistake{position, "there is no directive " + quoted(keyword)};
  }

  bool run_conditional(const std::string& keyword, Position position, Scanner& in,
                       std::vector<Condition>& conditions) {
    if (keyword.starts_with(".if")) {
      conditions.push_back({position, false, !conditions.empty() && !conditions.back().active});
    } else if (keyword != ".else" && keyword != ".elseif" && keyword != ".endif") {
      return false;
    } else if (conditions.empty() || (conditions.back().had_else && keyword != ".endif")) {
      throw Mistake{position, keyword + " belongs to no .if"};
    }
    if (keyword == ".endif") {
      conditions.pop_back();
      return true;
    }
    Condition& condition = conditions.back();
    condition.had_else = keyword == ".else";
    condition.active = !condition.settled && (condition.had_else || holds(keyword, position, in));
    if (!condition.settled) in.expect_end();
    condition.settled |= condition.active;
    return true;
  }

  /// Removes a block from `following`, up to the directive that closes it. Labels on that stay
  /// inside.
  std::vector<Statement> take_body(Statements& following, bool is_macro, Position position) {
    const std::string closer = is_macro ? ".endm" : ".endr";
    int depth = 0;
    for (std::size_t i = 0; i < following.size(); ++i) {
      const std::string keyword = keyword_of(following[i]);
      if (is_macro ? keyword == ".macro" : is_repeat(keyword)) ++depth;
      if (keyword != closer || depth-- > 0) continue;
      std::vector<Statement> body(following.begin(),
                                  following.begin() + static_cast<std::ptrdiff_t>(i));
      const Statement& last = following[i];
      if (const auto colon = last.text.rfind(':'); colon != std::string_view::npos)
        body.push_back({last.text.substr(0, colon + 1), last.position});
      following = following.subspan(i + 1);
      return body;
    }
    throw Mistake{position, "this block has no " + closer};
  }

  void run_repeat(const std::string& keyword, Position position, Scanner& in,
                  std::vector<Statement> body) {
    if (keyword == ".rept") {
      const std::int64_t times = expressions_.parse_number(in, sections_.here());
      in.expect_end();
      if (times < 0) throw Mistake{position, "the count is negative"};
      expander_.charge(body, times, position);
      for (std::int64_t i = 0; i < times && exit_ == Exit::no; ++i) run(body, position);
      return;
    }
    const Macro macro{{{in.name()}}, std::move(body)};
    in.take(',');
    std::vector<std::string_view> values;
    for (const std::string_view argument : split_arguments(in)) {
      if (keyword == ".irp") values.push_back(argument);
      for (std::size_t i = 0; keyword == ".irpc" && i < argument.size(); ++i)
        values.push_back(argument.substr(i, 1));
    }
    if (values.empty()) values.emplace_back();
    for (const std::string_view& value : values)
      run(expander_.expand(macro, {&value, 1}, position), position);
  }

  void run_macro_directive(const std::string& keyword, Position position, Scanner& in,
                           Statements& following) {
    if (keyword == ".macro") {
      const std::string name = lower_case(in.name());
      Macro macro{parse_parameters(in), take_body(following, true, position)};
      if (!macros_.emplace(name, std::move(macro)).second)
        throw Mistake{position, "macro " + quoted(name) + " is defined already"};
    } else if (is_repeat(keyword)) {
      run_repeat(keyword, position, in, take_body(following, false, position));
    } else if (keyword == ".purgem") {
      macros_.erase(lower_case(in.name()));
    } else if (keyword == ".end" || (keyword == ".exitm" && position.called_from != 0)) {
      exit_ = keyword == ".end" ? Exit::source : Exit::macro;
    } else if (keyword == ".endm" || keyword == ".endr" || keyword == ".exitm") {
      throw Mistake{position, keyword + " belongs to no block"};
    } else {
      throw Mistake{position, "there is no directive " + quoted(keyword)};
    }
  }

  Expressions expressions_;
  Sections sections_;
  Unit unit_;
  Expander expander_;
  std::unordered_map<std::string, Macro> macros_;
  int nesting_ = 0;
  Exit exit_ = Exit::no;
};

}  // namespace

object::Program assemble(Isa isa, std::string_view source, const char* file, std::uint32_t origin) {
  if (source.size() > max_source_size)
    throw SynthesisError(fmt::format("{}: the source exceeds 1 GiB", file));
  std::string text(source);
  try {
    return Assembler(isa, file).assemble(split_statements(text), origin);
  } catch (const Mistake& mistake) {
    const auto [line, column, called_from] = mistake.position;
    throw SynthesisError(
        fmt::format("{}:{}:{}: {}{}", file, line, column, mistake.message,
                    called_from != 0 ? fmt::format(" (expanded from line {})", called_from) : ""));
  }
}

}  // namespace synth::assembler

// Macros: their parameters, and the text that an invocation expands to.
#pragma once

#include <deque>
#include <span>

#include "assembler/scanner.hpp"

namespace synth::assembler {

struct Macro {
  struct Parameter {
    std::string_view name;
    std::string_view fallback{};
    bool required = false;
    bool takes_the_rest = false;
  };

  std::vector<Parameter> parameters;
  std::vector<Statement> body;
};

std::vector<Macro::Parameter> parse_parameters(Scanner& in);
/// Arguments are parted by commas or blanks, and lose their quotes.
std::vector<std::string_view> split_arguments(Scanner& in);
/// A value for each parameter, from arguments by position or by name.
std::vector<std::string_view> bind_arguments(const Macro& macro, Scanner& in);

/// Makes the statements of expansions, and refuses a runaway one.
class Expander {
 public:
  std::vector<Statement> expand(const Macro& macro, std::span<const std::string_view> values,
                                Position call);
  /// Accounts for running `body` so many times.
  void charge(std::span<const Statement> body, std::int64_t times, Position call);

 private:
  std::deque<std::string> texts_;  // symbols keep views of these
  std::int64_t work_ = 0;
  int expansions_ = 0;
};

}  // namespace synth::assembler

#include "assembler/macros.hpp"

#include <algorithm>

namespace synth::assembler {
namespace {

/// In bytes of text, where each statement counts as 16 more.
constexpr std::int64_t max_work = 128 << 20;
constexpr std::int64_t statement_cost = 16;
constexpr std::size_t max_parameters = 1000;

[[noreturn]] void runaway(Position call) {
  throw Mistake{call, "macros and repeats expand to more than 128 MiB of source"};
}

/// A blank parts two arguments unless an operator stands on either side of it.
std::string_view take_argument(Scanner& in) {
  const std::string_view text = in.rest();
  std::size_t end = 0;
  int depth = 0;
  bool in_quotes = false;
  for (; end < text.size(); ++end) {
    const char c = text[end];
    if (c == '"') in_quotes = !in_quotes;
    if (in_quotes && c == '\\' && end + 1 < text.size()) ++end;
    if (in_quotes) continue;
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (depth > 0) continue;
    if (c == ',') break;
    if (!is_blank(c)) continue;
    const auto next = static_cast<std::size_t>(
        std::find_if_not(text.begin() + end, text.end(), is_blank) - text.begin());
    const auto is_operator = [](char x) {
      return std::string_view("+-*/<>=|&^:").find(x) != std::string_view::npos;
    };
    if (next == text.size() || !(is_operator(text[end - 1]) || is_operator(text[next]))) break;
    end = next - 1;
  }
  in.skip(end);
  in.take(',');
  return text.substr(0, end);
}

std::string_view unquoted(std::string_view text) {
  return text.size() >= 2 && text.front() == '"' && text.back() == '"'
             ? text.substr(1, text.size() - 2)
             : text;
}

}  // namespace

std::vector<Macro::Parameter> parse_parameters(Scanner& in) {
  std::vector<Macro::Parameter> parameters;
  for (in.take(','); !in.at_end(); in.take(',')) {
    if (parameters.size() == max_parameters) in.fail("a macro has at most 1000 parameters");
    Macro::Parameter& parameter = parameters.emplace_back(Macro::Parameter{in.name()});
    if (in.take(':')) {
      const std::string_view qualifier = in.word();
      parameter.required = qualifier == "req";
      parameter.takes_the_rest = qualifier == "vararg";
      if (!parameter.required && !parameter.takes_the_rest)
        in.fail("a parameter can be marked :req or :vararg");
    }
    if (in.take('=')) parameter.fallback = unquoted(take_argument(in));
  }
  return parameters;
}

std::vector<std::string_view> split_arguments(Scanner& in) {
  std::vector<std::string_view> arguments;
  while (!in.at_end()) arguments.push_back(unquoted(take_argument(in)));
  return arguments;
}

std::vector<std::string_view> bind_arguments(const Macro& macro, Scanner& in) {
  const auto& parameters = macro.parameters;
  std::vector<std::string_view> values(parameters.size());
  for (std::size_t next = 0; !in.at_end();) {
    Scanner ahead = in;
    const auto named = std::ranges::find(parameters, ahead.word(), &Macro::Parameter::name);
    const bool by_name = named != parameters.end() && ahead.take('=') && ahead.peek() != '=';
    if (by_name) in = ahead;
    const std::size_t index = by_name ? named - parameters.begin() : next++;
    if (index >= parameters.size()) in.fail("there are too many arguments for this macro");
    values[index] = parameters[index].takes_the_rest ? in.rest() : unquoted(take_argument(in));
    if (parameters[index].takes_the_rest) break;
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].empty() && parameters[i].required)
      in.fail("there is no argument for " + quoted(parameters[i].name));
    if (values[i].empty()) values[i] = parameters[i].fallback;
  }
  return values;
}

void Expander::charge(std::span<const Statement> body, std::int64_t times, Position call) {
  std::int64_t cost = statement_cost;
  for (const Statement& statement : body) cost += statement_cost + std::ssize(statement.text);
  if (times > (max_work - work_) / cost) runaway(call);
  work_ += times * cost;
}

std::vector<Statement> Expander::expand(const Macro& macro,
                                        std::span<const std::string_view> values, Position call) {
  charge(macro.body, 1, call);
  std::vector<Statement> statements = macro.body;
  for (Statement& statement : statements) {
    statement.position.called_from = call.called_from != 0 ? call.called_from : call.line;
    std::string_view rest = statement.text;
    if (rest.find('\\') == std::string_view::npos) continue;
    std::string& text = texts_.emplace_back();
    for (std::size_t at = 0; (at = rest.find('\\')) != std::string_view::npos;) {
      text += rest.substr(0, at);
      rest.remove_prefix(at + 1);
      const std::string_view name(rest.begin(), std::ranges::find_if_not(rest, is_name_part));
      const auto found = std::ranges::find(macro.parameters, name, &Macro::Parameter::name);
      if (found != macro.parameters.end()) {
        const std::string_view value = values[found - macro.parameters.begin()];
        text += value;
        rest.remove_prefix(name.size());
        work_ += std::ssize(value);
      } else if (rest.starts_with("()") || rest.starts_with('@')) {
        if (rest[0] == '@') text += std::to_string(expansions_);
        rest.remove_prefix(rest[0] == '@' ? 1 : 2);
      } else {
        text += '\\';
      }
      if ((work_ += std::ssize(macro.parameters)) > max_work) runaway(call);
    }
    statement.text = text += rest;
  }
  work_ += std::ssize(macro.parameters);
  ++expansions_;
  return statements;
}

}  // namespace synth::assembler

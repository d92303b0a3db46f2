#include "assembler/expressions.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace synth::assembler {

enum class Expressions::Op : std::uint8_t {
  undefined,
  same,
  toc_base,
  mul,
  div,
  mod,
  shl,
  shr,
  or_,
  and_,
  xor_,
  or_not,
  add,
  sub,
  eq,
  ne,
  lt,
  gt,
  le,
  ge,
  both,
  either,
  half,  // the 16 bits of a + rounding from bit b up; b is negative to round
};

namespace {

using Op = Expressions::Op;
using std::int64_t;
using std::uint64_t;

constexpr int max_depth = 500;

struct Operator {
  std::string_view text;
  Op op;
  int rank;
};

/// GNU as binds bit operations tighter than sums. Longer spellings come first.
constexpr std::array<Operator, 20> operators{
    {{"<<", Op::shl, 6},    {">>", Op::shr, 6}, {"==", Op::eq, 3},  {"!=", Op::ne, 3},
     {"<>", Op::ne, 3},     {"<=", Op::le, 3},  {">=", Op::ge, 3},  {"&&", Op::both, 2},
     {"||", Op::either, 1}, {"*", Op::mul, 6},  {"/", Op::div, 6},  {"%", Op::mod, 6},
     {"|", Op::or_, 5},     {"&", Op::and_, 5}, {"^", Op::xor_, 5}, {"!", Op::or_not, 5},
     {"+", Op::add, 4},     {"-", Op::sub, 4},  {"<", Op::lt, 3},   {">", Op::gt, 3}}};

constexpr std::array<std::pair<std::string_view, int>, 7> halves{{{"l", 0},
                                                                  {"h", 16},
                                                                  {"ha", -16},
                                                                  {"higher", 32},
                                                                  {"highera", -32},
                                                                  {"highest", 48},
                                                                  {"highesta", -48}}};

int64_t apply(Op op, int64_t a, int64_t b, Position position) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  if ((op == Op::div || op == Op::mod) && b == 0) throw Mistake{position, "division by zero"};
  switch (op) {
    case Op::mul: return static_cast<int64_t>(x * y);
    case Op::div: return b == -1 ? static_cast<int64_t>(0 - x) : a / b;
    case Op::mod: return b == -1 ? 0 : a % b;
    case Op::shl: return y < 64 ? static_cast<int64_t>(x << y) : 0;
    case Op::shr: return y < 64 ? static_cast<int64_t>(x >> y) : 0;
    case Op::or_: return a | b;
    case Op::and_: return a & b;
    case Op::xor_: return a ^ b;
    case Op::or_not: return a | ~b;
    case Op::add: return static_cast<int64_t>(x + y);
    case Op::sub: return static_cast<int64_t>(x - y);
    case Op::eq: return a == b ? -1 : 0;
    case Op::ne: return a != b ? -1 : 0;
    case Op::lt: return a < b ? -1 : 0;
    case Op::gt: return a > b ? -1 : 0;
    case Op::le: return a <= b ? -1 : 0;
    case Op::ge: return a >= b ? -1 : 0;
    case Op::both: return a != 0 && b != 0 ? 1 : 0;
    case Op::either: return a != 0 || b != 0 ? 1 : 0;
    default: return static_cast<int64_t>((x + (b < 0 ? 0x8000 : 0)) >> std::abs(b)) & 0xFFFF;
  }
}

std::optional<int> condition_number(const std::string& name) {
  if (name.size() == 3 && name.starts_with("cr") && name[2] >= '0' && name[2] <= '7')
    return name[2] - '0';
  constexpr std::array<std::string_view, 5> bits{"lt", "gt", "eq", "so", "un"};
  const auto* const found = std::ranges::find(bits, name);
  return found == bits.end() ? std::nullopt
                             : std::optional(std::min(static_cast<int>(found - bits.begin()), 3));
}

}  // namespace

Value Expressions::combine(Op op, Value a, Value b, Scanner& in) {
  if (op == Op::half && a.is_plain()) return {apply(op, a.number, b.number, {}), Value::half};
  if (a.section == Value::half) a.section = Value::plain;
  if (b.section == Value::half) b.section = Value::plain;
  if (op != Op::half && a.section != Value::deferred && b.section != Value::deferred) {
    const bool is_distance =
        a.section == b.section && (a.is_plain() || (op >= Op::sub && op <= Op::ge));
    const bool moves =
        (op == Op::add && (a.is_plain() || b.is_plain())) || (op == Op::sub && b.is_plain());
    if (is_distance || moves)
      return {apply(op, a.number, b.number, in.position()),
              is_distance ? Value::plain : std::max(a.section, b.section)};
  }
  nodes_.push_back({op, a, b});
  return {std::ssize(nodes_) - 1, Value::deferred};
}

Value Expressions::use(Symbol& symbol, std::string_view name) {
  if (symbol.value) return *symbol.value;
  if (symbol.early_use < 0) {
    symbol.early_use = static_cast<int>(nodes_.size());
    nodes_.push_back({.op = name == ".TOC." ? Op::toc_base : Op::undefined, .name = name});
  }
  return {symbol.early_use, Value::deferred};
}

void Expressions::define(Symbol& symbol, Value value) {
  if (!symbol.value && symbol.early_use >= 0) nodes_[symbol.early_use] = {Op::same, value};
  symbol.value = value;
}

void Expressions::define_label(std::string_view name, Value place, Scanner& in) {
  if (std::ranges::all_of(name, is_digit)) {
    auto& [last, next] = numeric_[name];
    define(next, place);
    last = place;
    next = {};
    return;
  }
  if (is_digit(name[0])) in.fail(quoted(name) + " is not a label's name");
  Symbol& symbol = symbols_[name];
  if (symbol.value) in.fail(quoted(name) + " is defined already");
  define(symbol, place);
  symbol.is_label = true;
  if (!name.starts_with(".L")) labels_.emplace_back(name, place);
}

void Expressions::assign(std::string_view name, Value value, Scanner& in) {
  Symbol& symbol = symbols_[name];
  if (symbol.is_label) in.fail(quoted(name) + " is a label already");
  define(symbol, value);
}

bool Expressions::is_defined(std::string_view name) const {
  const auto it = symbols_.find(name);
  return it != symbols_.end() && it->second.value;
}

Value Expressions::parse_digits(Context& c) {
  const Position position = c.in.position();
  const std::string_view word = c.in.word();
  const std::string_view stem = word.substr(0, word.size() - 1);
  if ((word.back() == 'b' || word.back() == 'f') && std::ranges::all_of(stem, is_digit)) {
    auto& [last, next] = numeric_[stem];
    if (word.back() == 'f') return use(next, word);
    if (!last) throw Mistake{position, "there is no label " + quoted(stem) + " before this point"};
    return *last;
  }
  const char prefix = word.size() > 1 && word[0] == '0' ? static_cast<char>(word[1] | 32) : '\0';
  const int base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : prefix != '\0' ? 8 : 10;
  uint64_t number = 0;
  const auto [end, error] =
      std::from_chars(word.begin() + (base == 16 || base == 2 ? 2 : 0), word.end(), number, base);
  if (error != std::errc() || end != word.end())
    throw Mistake{position, quoted(word) + " is not an integer of at most 64 bits"};
  return {static_cast<int64_t>(number)};
}

Value Expressions::parse_name(Context& c) {
  const bool marked = c.condition_names && c.in.take('%');
  if (!is_name_part(c.in.peek())) c.in.unexpected("an expression");
  const std::string_view name = c.in.word();
  if (name == "." || name == "$") return c.here;
  if (c.condition_names && (marked || !is_defined(name))) {
    if (const auto number = condition_number(lower_case(name))) return {*number};
  }
  return use(symbols_[name], name);
}

Value Expressions::parse_operand(Context& c) {
  const char first = c.in.peek();
  if (is_digit(first)) return parse_digits(c);
  if (std::string_view("(-+~!'").find(first) == std::string_view::npos) return parse_name(c);
  c.in.skip(1);
  if (first == '\'') {
    const auto character = static_cast<unsigned char>(c.in.character());
    if (c.in.ahead(0) == '\'') c.in.skip(1);
    return {character};
  }
  if (++c.depth > max_depth) c.in.fail("the expression nests more than 500 deep");
  const Value inner = first == '(' ? parse_modifiers(c, parse_binary(c, 0)) : parse_operand(c);
  --c.depth;
  if (first == '(') c.in.expect(')');
  if (first == '!') return combine(Op::and_, combine(Op::eq, inner, {}, c.in), {1}, c.in);
  return first == '-' || first == '~' ? combine(Op::sub, {first == '~' ? -1 : 0}, inner, c.in)
                                      : inner;
}

Value Expressions::parse_binary(Context& c, int lowest_rank) {
  Value value = parse_operand(c);
  while (c.in.peek() != ',' && !c.in.at_end()) {
    const auto* const found = std::ranges::find_if(operators, [&](const Operator& o) {
      return o.text[0] == c.in.ahead(0) && c.in.rest().starts_with(o.text);
    });
    if (found == operators.end() || found->rank < lowest_rank) break;
    c.in.skip(found->text.size());
    value = combine(found->op, value, parse_binary(c, found->rank + 1), c.in);
  }
  return value;
}

/// A modifier covers the whole expression: `x@ha+4` is `(x+4)@ha`.
Value Expressions::parse_modifiers(Context& c, Value value) {
  std::optional<int> half;
  while (c.in.take('@')) {
    const std::string name = lower_case(c.in.name());
    const auto* const found =
        std::ranges::find(halves, name, &std::pair<std::string_view, int>::first);
    if (found != halves.end()) {
      half = found->second;
    } else if (name == "toc") {
      value = combine(Op::sub, value, use(symbols_[".TOC."], ".TOC."), c.in);
    } else if (name != "tocbase") {
      c.in.fail("there is no modifier " + quoted("@" + name));
    }
    if (c.in.peek() == '+' || c.in.peek() == '-')
      value = combine(Op::add, value, parse_binary(c, 0), c.in);
  }
  return half ? combine(Op::half, value, {*half}, c.in) : value;
}

Value Expressions::parse(Scanner& in, Value here, bool condition_names) {
  Context context{in, here, condition_names};
  return parse_modifiers(context, parse_binary(context, 0));
}

int64_t Expressions::parse_number(Scanner& in, Value here) {
  const Position position = in.position();
  const Value value = parse(in, here);
  if (!value.is_plain())
    throw Mistake{position,
                  "this must be a number that is known here, not an address or a later symbol"};
  return value.number;
}

void Expressions::place_sections(std::vector<int64_t> addresses, int64_t toc) {
  addresses_ = std::move(addresses);
  toc_ = toc;
}

Resolved Expressions::resolve(Value value, Position position, int depth) {
  if (value.is_plain()) return {value.number, 0, false, value.section == Value::half};
  if (value.section != Value::deferred)
    return {apply(Op::add, addresses_[value.section], value.number, position), 1};
  Node& node = nodes_[value.number];
  if (node.result) return *node.result;
  if (node.op == Op::toc_base) return {toc_, 1};
  if (node.op == Op::undefined) throw Mistake{position, quoted(node.name) + " is never defined"};
  if (depth > max_depth)
    throw Mistake{position, "a symbol here is defined by itself, or through more than 500 steps"};
  const Resolved a = resolve(node.a, position, depth + 1);
  const Resolved b = resolve(node.b, position, depth + 1);
  if (node.op == Op::same) return node.result.emplace(a);
  const bool linear = node.op == Op::add || node.op == Op::sub;
  const int addresses =
      std::clamp(node.op == Op::add ? a.addresses + b.addresses : a.addresses - b.addresses, -2, 2);
  const bool loses_address =
      (a.addresses != 0 || b.addresses != 0) && (!linear || std::abs(addresses) > 1);
  return node.result.emplace(
      Resolved{apply(node.op, a.number, b.number, position), linear ? addresses : 0,
               a.uses_origin || b.uses_origin || loses_address, node.op == Op::half});
}

std::vector<std::pair<std::string, uint64_t>> Expressions::labels() {
  std::vector<std::pair<std::string, uint64_t>> found;
  found.reserve(labels_.size());
  for (const auto& [name, place] : labels_) found.emplace_back(name, resolve(place, {}).number);
  return found;
}

}  // namespace synth::assembler

#include "assembler/instructions.hpp"

#include <fmt/core.h>

#include <bit>
#include <charconv>
#include <utility>

#include "isa/syntax.hpp"

namespace synth::assembler {
namespace {

using isa::Field;
using isa::Kind;
using isa::Role;
using isa::Row;
using Mnemonics = std::unordered_map<std::string, const Row*>;

Mnemonics index_rows(Isa isa) {
  Mnemonics mnemonics;
  for (const Row& row : isa::rows(isa)) {
    if (row.has_mnemonic()) mnemonics.emplace(row.mnemonic(), &row);
  }
  return mnemonics;
}

std::optional<int> number_after(std::string_view prefix, std::string_view name) {
  if (!name.starts_with(prefix)) return std::nullopt;
  int number = 0;
  const auto [end, error] = std::from_chars(name.begin() + prefix.size(), name.end(), number);
  return error == std::errc() && end == name.end() ? std::optional(number) : std::nullopt;
}

struct Named {
  Kind kind;
  int number;
};

std::optional<Named> ppc_register(const std::string& name) {
  if (name == "sp" || name == "rtoc") return Named{Kind::gpr, name == "sp" ? 1 : 2};
  for (const auto& [prefix, kind] :
       {std::pair{"r", Kind::gpr}, {"f", Kind::fpr}, {"v", Kind::vr}, {"cr", Kind::cr}}) {
    if (const auto number = number_after(prefix, name)) return Named{kind, *number};
  }
  return std::nullopt;
}

/// `name` follows a dollar sign.
std::optional<Named> spu_register(const std::string& name, Role role) {
  if (const auto number = number_after("", name))
    return Named{role == Role::channel || role == Role::special ? Kind::immediate : Kind::spu,
                 *number};
  if (name == "lr" || name == "rp" || name == "sp" || name == "fp")
    return Named{Kind::spu, name == "sp" ? 1 : name == "fp" ? 127 : 0};
  if (role != Role::channel && role != Role::special) return std::nullopt;
  if (const auto number = number_after(role == Role::channel ? "ch" : "sp", name))
    return Named{Kind::immediate, *number};
  for (int channel = 0; role == Role::channel && channel < 32; ++channel) {
    if (lower_case(isa::channel_name(channel)) == name) return Named{Kind::immediate, channel};
  }
  return std::nullopt;
}

class Parser {
 public:
  Parser(const Row& row, Position position, Scanner& in, Expressions& expressions, Value here)
      : draft{.row = &row, .position = position},
        row_(row),
        in_(in),
        expressions_(expressions),
        here_(here) {}

  void parse_operands() {
    const std::size_t given = count_operands();
    const bool has_mask = given == 4 && row_.arity == 5 && row_.fields[4]->name == "ME";
    bool first = true;
    for (std::size_t i = 0; i < row_.arity; ++i) {
      if (!row_.is_given(i, given)) continue;
      const bool is_base = i > 0 && row_.fields[i - 1]->role == Role::offset;
      if (in_.at_end()) in_.fail("an operand is missing: " + isa::usage(row_));
      if (!std::exchange(first, false)) in_.expect(is_base ? '(' : ',');
      draft.columns[i] = in_.position().column;
      if (has_mask && i == 3) {
        parse_mask();
        break;
      }
      draft.operands[i] = parse(*row_.fields[i]);
      if (is_base) in_.expect(')');
    }
    if (in_.peek() == ',') in_.fail("there are too many operands: " + isa::usage(row_));
    in_.expect_end();
  }

  /// A "+" or "-" after the mnemonic says whether the branch is likely to be taken.
  void add_hint(bool likely) {
    const bool has_bo = row_.arity > 0 && row_.fields[0]->name.starts_with("BO");
    const std::int64_t bo = has_bo ? draft.operands[0].number : (row_.encoding.bits >> 21) & 31;
    const bool conditional =
        (row_.base().effects & isa::effect::conditional) == isa::effect::conditional;
    if (!conditional || (has_bo && !draft.operands[0].is_plain()) ||
        ((bo & 0x14) != 0x04 && (bo & 0x14) != 0x10)) {
      throw Mistake{draft.position, row_.mnemonic() + " takes no hint"};
    }
    draft.extra_bits = (((bo & 4) != 0 ? 2 : 8) | (likely ? 1 : 0)) << 21;
  }

  Draft draft;

 private:
  /// It matters only where some may be left out.
  std::size_t count_operands() {
    if (row_.arity < 5 && std::ranges::none_of(row_.operands(), &Field::optional))
      return row_.arity;
    if (row_.arity == 5 && std::ranges::count(in_.rest(), ',') == 4) return 5;
    std::size_t count = 0;
    for (Scanner ahead = in_; !ahead.at_end() && count < isa::max_operands; ahead.take(',')) {
      ahead.argument();
      ++count;
    }
    return count;
  }

  /// A rotate's last two operands, written as the mask that they give.
  void parse_mask() {
    const Position position = in_.position();
    const auto mask = static_cast<std::uint32_t>(expressions_.parse_number(in_, here_));
    const std::uint32_t begins = mask & ~std::rotr(mask, 1);
    if (mask != ~0U && !std::has_single_bit(begins))
      throw Mistake{position, "a rotate's mask must be one run of ones"};
    const int begin = mask == ~0U ? 0 : std::countl_zero(begins);
    draft.operands[3] = {begin};
    draft.operands[4] = {(begin + std::popcount(mask) - 1) % 32};
  }

  Value parse(const Field& field) {
    if (const auto number =
            in_.plain_number(is_digit(in_.peek()) ? "" : isa::prefix_of(field.kind)))
      return {*number};
    const bool on_spu = row_.isa == Isa::spu;
    const bool is_bit = !on_spu && field.kind == Kind::immediate && field.name[0] == 'B';
    const bool wants_name =
        isa::is_register(field.kind) || field.role == Role::channel || field.role == Role::special;
    Scanner ahead = in_;
    const bool marked = ahead.take(on_spu ? '$' : '%');
    if (!is_bit && (marked || (!on_spu && field.kind != Kind::label && !is_digit(ahead.peek())))) {
      const std::string_view word = ahead.word();
      const auto named =
          on_spu ? spu_register(lower_case(word), field.role) : ppc_register(lower_case(word));
      if (named &&
          (marked || (!expressions_.is_defined(word) && (wants_name || ahead.peek() != '@')))) {
        // As in GNU as, a register of any file stands for its number. So does %r0 anywhere.
        const bool fits = isa::is_register(named->kind) == isa::is_register(field.kind) ||
                          (marked && word == "r0");
        if (!fits && (marked || wants_name)) {
          in_.fail(fmt::format("{} of {} must be {}, not {}", field.name, row_.mnemonic(),
                               isa::describe(field.kind), isa::describe(named->kind)));
        }
        if (fits) return in_ = ahead, Value{named->number};
      } else if (marked && wants_name) {
        if (!on_spu || (!word.empty() && !expressions_.is_defined(word)))
          in_.fail("there is no register " + quoted(word));
        in_.skip(1);  // $name or $(expression)
      }
    }
    return expressions_.parse(in_, here_, is_bit);
  }

  const Row& row_;
  Scanner& in_;
  Expressions& expressions_;
  Value here_;
};

}  // namespace

Draft parse_instruction(Isa isa, const std::string& mnemonic, Position position, Scanner& in,
                        Expressions& expressions, Value here) {
  static const std::array tables{index_rows(Isa::ppc), index_rows(Isa::spu)};
  const Mnemonics& table = tables[static_cast<std::size_t>(isa)];
  // Compilers write mfocrf as an mfcr with a mask.
  const bool has_mask = mnemonic == "mfcr" && in.rest().find(',') != std::string_view::npos;
  const auto found = has_mask ? table.find("mfocrf") : table.find(mnemonic);
  if (found == table.end()) {
    throw Mistake{position, fmt::format("{} is not a user-level {} instruction or a macro",
                                        quoted(mnemonic), isa == Isa::ppc ? "PPE" : "SPU")};
  }
  const char hint =
      isa == Isa::ppc && !in.follows_blank() && (in.ahead(0) == '+' || in.ahead(0) == '-')
          ? in.ahead(0)
          : '\0';
  if (hint != '\0') in.skip(1);
  Parser parser(*found->second, position, in, expressions, here);
  parser.parse_operands();
  if (hint != '\0') parser.add_hint(hint == '+');
  return parser.draft;
}

}  // namespace synth::assembler

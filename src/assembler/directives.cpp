#include "assembler/directives.hpp"

#include <bit>
#include <charconv>

#include "support/float_mode.hpp"
#include "synth/isa/ppc.hpp"
#include "synth/isa/spu.hpp"

namespace synth::assembler {
namespace {

using Kind = Sections::Kind;
using std::int64_t;

constexpr int64_t max_alignment = 1 << 16;

int64_t number(const Unit& u, Scanner& in) {
  return u.expressions.parse_number(in, u.sections.here());
}

/// A further argument, which may be left empty.
std::optional<int64_t> next_number(const Unit& u, Scanner& in) {
  if (!in.take(',') || in.peek() == ',' || in.at_end()) return std::nullopt;
  return number(u, in);
}

void each_argument(Scanner& in, auto read) {
  if (in.at_end()) return;
  do read(in.position());
  while (in.take(','));
}

void ignore(const Unit& /*u*/, Scanner& in) { in.skip(in.rest().size()); }

template <int Size>
void integers(const Unit& u, Scanner& in) {
  each_argument(in, [&](Position position) {
    u.sections.add(u.expressions.parse(in, u.sections.here()), Size, position);
  });
}

template <class T>
void floats(const Unit& u, Scanner& in) {
  const FloatMode float_mode;
  each_argument(in, [&](Position position) {
    std::string_view text = in.argument();
    // GNU as allows a zero and a letter in front, as in 0f1.5.
    if (text.size() > 2 && text[0] == '0' &&
        std::string_view("dDeEfFrR").find(text[1]) != std::string_view::npos)
      text.remove_prefix(2);
    if (text.starts_with('+')) text.remove_prefix(1);
    T value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end())
      throw Mistake{position, quoted(text) + " is not a float of this size"};
    u.sections.fill(1, sizeof(T), Scalar::of(value).bits, position);
  });
}

template <bool Terminated>
void strings(const Unit& u, Scanner& in) {
  each_argument(in, [&](Position position) {
    for (const char c : in.string()) u.sections.fill(1, 1, static_cast<unsigned char>(c), position);
    if (Terminated) u.sections.fill(1, 1, 0, position);
  });
}

void space(const Unit& u, Scanner& in) {
  const Position position = in.position();
  const int64_t count = number(u, in);
  u.sections.fill(count, 1, next_number(u, in).value_or(0), position);
}

void fill(const Unit& u, Scanner& in) {
  const Position position = in.position();
  const int64_t count = number(u, in);
  const int64_t size = next_number(u, in).value_or(1);
  if (size < 0 || size > 8) in.fail("the size of an item must be 0 to 8");
  // As in GNU as, the value has four bytes, and zeros follow it.
  const auto value = static_cast<std::uint32_t>(next_number(u, in).value_or(0));
  u.sections.fill(count, static_cast<int>(size),
                  std::uint64_t{value} << 8 * std::max<int64_t>(size - 4, 0), position);
}

/// The no-ops that GNU as pads text with.
void pad_text(const Unit& u, int64_t size, Position position) {
  u.sections.fill(size % 4, 1, 0, position);
  int64_t words = size / 4;
  if (u.isa == Isa::spu) {
    if (words % 2 != 0) u.sections.fill(1, 4, spu::lnop().word(), position);
    return u.sections.fill(words / 2, 8,
                           std::uint64_t{spu::nop().word()} << 32 | spu::lnop().word(), position);
  }
  if (size % 4 == 0 && words > 4) u.sections.fill(1, 4, ppc::b(4 * words--).word(), position);
  u.sections.fill(words, 4, size % 4 == 0 ? ppc::nop().word() : 0, position);
}

void align_to(const Unit& u, int64_t alignment, std::optional<int64_t> pattern, int pattern_size,
              int64_t most, Position position) {
  if (alignment > max_alignment || !std::has_single_bit(static_cast<std::uint64_t>(alignment))) {
    throw Mistake{position, "the alignment must be a power of two, up to 65536 bytes"};
  }
  u.sections.require_alignment(alignment);
  const int64_t size = -u.sections.here().number & (alignment - 1);
  if (most > 0 && size > most) return;
  if (!pattern && u.sections.in_text()) return pad_text(u, size, position);
  u.sections.fill(size % pattern_size, 1, 0, position);
  u.sections.fill(size / pattern_size, pattern_size, pattern.value_or(0), position);
}

template <bool Logarithmic, int PatternSize>
void align(const Unit& u, Scanner& in) {
  const Position position = in.position();
  const int64_t given = number(u, in);
  const auto pattern = next_number(u, in);
  const int64_t alignment = !Logarithmic               ? given + (given == 0 ? 1 : 0)
                            : given >= 0 && given < 32 ? int64_t{1} << given
                                                       : 0;
  align_to(u, alignment, pattern, PatternSize, next_number(u, in).value_or(0), position);
}

void move_to(const Unit& u, Scanner& in) {
  const Position position = in.position();
  const Value here = u.sections.here();
  const Value target = u.expressions.parse(in, here);
  if ((!target.is_plain() && target.section != here.section) || target.number < here.number) {
    throw Mistake{position, "this must be a known place further on in the section"};
  }
  u.sections.fill(target.number - here.number, 1, next_number(u, in).value_or(0), position);
}

void section(const Unit& u, Scanner& in) {
  const std::string name = in.peek() == '"' ? in.string() : std::string(in.argument());
  if (name.empty()) in.unexpected("a section's name");
  const auto is = [&](std::string_view stem) { return name.starts_with(stem); };
  Kind kind = is(".text") || is(".init")                      ? Kind::text
              : is(".bss") || is(".sbss")                     ? Kind::zeros
              : is(".debug") || is(".comment") || is(".note") ? Kind::discarded
                                                              : Kind::data;
  if (in.take(',')) {
    const std::string flags = in.string();
    const auto has = [&](char flag) { return flags.find(flag) != std::string::npos; };
    kind = !has('a')                                            ? Kind::discarded
           : has('x')                                           ? Kind::text
           : in.rest().find("nobits") != std::string_view::npos ? Kind::zeros
                                                                : Kind::data;
    ignore(u, in);
  }
  u.sections.enter(name, kind, in);
}

void common(const Unit& u, Scanner& in) {
  const Position position = in.position();
  const std::string_view name = in.name();
  in.expect(',');
  const int64_t size = number(u, in);
  u.sections.push();
  u.sections.enter(".bss", Kind::zeros, in);
  align_to(u, next_number(u, in).value_or(16), 0, 1, 0, position);
  u.expressions.define_label(name, u.sections.here(), in);
  u.sections.fill(size, 1, 0, position);
  u.sections.pop(in);
}

void set(const Unit& u, Scanner& in) {
  const std::string_view name = in.name();
  in.expect(',');
  assign_symbol(u, name, in);
}

void toc_entry(const Unit& u, Scanner& in) {
  in.argument();
  in.expect(',');
  align_to(u, 8, 0, 1, 0, in.position());
  integers<8>(u, in);
}

using Handler = void (*)(const Unit&, Scanner&);

std::unordered_map<std::string_view, Handler> make_handlers() {
  std::unordered_map<std::string_view, Handler> handlers;
  const auto add = [&](std::initializer_list<std::string_view> names, Handler handler) {
    for (const std::string_view name : names) handlers[name] = handler;
  };
  add({".byte"}, integers<1>);
  add({".short", ".hword", ".2byte"}, integers<2>);
  add({".long", ".int", ".4byte"}, integers<4>);
  add({".quad", ".llong", ".8byte"}, integers<8>);
  add({".word"},
      [](const Unit& u, Scanner& in) { (u.isa == Isa::spu ? integers<4> : integers<2>)(u, in); });
  add({".float", ".single"}, floats<float>);
  add({".double"}, floats<double>);
  add({".ascii"}, strings<false>);
  add({".asciz", ".string"}, strings<true>);
  add({".space", ".skip", ".zero"}, space);
  add({".fill"}, fill);
  add({".align", ".p2align"}, align<true, 1>);
  add({".p2alignw"}, align<true, 2>);
  add({".p2alignl"}, align<true, 4>);
  add({".balign"}, align<false, 1>);
  add({".balignw"}, align<false, 2>);
  add({".balignl"}, align<false, 4>);
  add({".org"}, move_to);
  add({".section"}, section);
  add({".pushsection"}, [](const Unit& u, Scanner& in) { u.sections.push(), section(u, in); });
  add({".popsection"}, [](const Unit& u, Scanner& in) { u.sections.pop(in); });
  add({".previous"}, [](const Unit& u, Scanner& /*in*/) { u.sections.enter_previous(); });
  add({".text"}, [](const Unit& u, Scanner& in) { u.sections.enter(".text", Kind::text, in); });
  add({".data"}, [](const Unit& u, Scanner& in) { u.sections.enter(".data", Kind::data, in); });
  add({".bss"}, [](const Unit& u, Scanner& in) { u.sections.enter(".bss", Kind::zeros, in); });
  add({".comm", ".lcomm"}, common);
  add({".set", ".equ"}, set);
  add({".tc"}, toc_entry);
  add({".error"}, [](const Unit& /*u*/, Scanner& in) {
    const Position position = in.position();
    throw Mistake{position, ".error " + quoted(in.string())};
  });
  // These matter only to a linker or a debugger.
  add({".global", ".globl", ".local", ".weak", ".hidden", ".extern", ".type", ".size", ".file",
       ".loc", ".ident", ".machine", ".abiversion", ".gnu_attribute", ".brinfo"},
      ignore);
  return handlers;
}

}  // namespace

void assign_symbol(const Unit& unit, std::string_view name, Scanner& in) {
  if (name == ".") return move_to(unit, in);
  unit.expressions.assign(name, unit.expressions.parse(in, unit.sections.here()), in);
}

bool run_directive(const Unit& unit, const std::string& name, Scanner& in) {
  static const auto handlers = make_handlers();
  if (name.starts_with(".cfi_")) return true;
  const auto found = handlers.find(name);
  if (found == handlers.end()) return false;
  found->second(unit, in);
  in.expect_end();
  return true;
}

}  // namespace synth::assembler

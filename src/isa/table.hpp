// The instruction tables as data: one row per mnemonic.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "synth/isa/mnemonic.hpp"

namespace synth::isa {

/// How an instruction uses an operand.
enum class Role : std::uint8_t {
  read,
  write,
  modify,
  read_or_zero,  // register 0 stands for the number 0
  value,
  offset,  // the next operand is its base, written in parentheses
  channel,
  special,  // one of the SPU's special registers

  relative,
  absolute,
};

/// Where an operand sits in the word, and which values it takes.
struct Layout {
  std::int32_t min;
  std::int32_t max;
  std::int32_t step;
  std::uint32_t (*insert)(std::uint32_t word, std::int32_t value);
  std::int32_t (*extract)(std::uint32_t word);
  bool (*valid)(std::int32_t value) = nullptr;  // if some values in the range are reserved
};

struct Field {
  std::string_view name;
  Kind kind;
  bool optional;
  Role role;
  Layout layout;

  [[nodiscard]] bool reads() const {
    return is_register(kind) && role != Role::write && role != Role::value;
  }
  [[nodiscard]] bool writes() const { return role == Role::write || role == Role::modify; }
  [[nodiscard]] bool accepts(std::int64_t value) const {
    return value >= layout.min && value <= layout.max && (value & (layout.step - 1)) == 0 &&
           (layout.valid == nullptr || layout.valid(static_cast<std::int32_t>(value)));
  }
};

/// What an instruction reads and writes besides its operands.
using Effects = std::uint32_t;
namespace effect {
inline constexpr Effects none = 0, loads = 1U << 0, stores = 1U << 1, branches = 1U << 2,
                         uses_ctr = 1U << 3, sets_ctr = 1U << 4, uses_lr = 1U << 5,
                         sets_lr = 1U << 6, uses_xer = 1U << 7, sets_xer = 1U << 8,
                         uses_cr = 1U << 9, sets_cr = 1U << 10, uses_vscr = 1U << 11,
                         sets_vscr = 1U << 12;
inline constexpr Effects floating = 1U << 13;   // reads and writes the FPSCR
inline constexpr Effects ordered = 1U << 14;    // talks to the world outside the core
inline constexpr Effects records = 1U << 15;    // sets cr0; cr1 if floating, cr6 if VMX
inline constexpr Effects overflows = 1U << 16;  // sets XER's OV and SO
inline constexpr Effects enables_interrupts = 1U << 17, disables_interrupts = 1U << 18;
inline constexpr Effects multiple = 1U << 19;  // operand 0 starts a run of registers
inline constexpr Effects links = sets_lr;
inline constexpr Effects conditional = branches | uses_cr | uses_ctr | sets_ctr;
}  // namespace effect

/// Where an instruction executes. The SPU's units are named for their pipe and latency.
enum class Unit : std::uint8_t {
  simple,
  multiply,
  divide,
  microcoded,
  load_store,
  branch,
  floating_point,
  float_divide,
  vector_simple,
  vector_complex,
  vector_permute,
  vector_float,
  even0,
  even2,
  even4,
  even6,
  even7,
  even13,
  odd0,
  odd4,
  odd6,
  odd15,
};

/// The fixed bits of a row, and those among them that the hardware decodes.
struct Encoding {
  std::uint32_t bits;
  std::uint32_t mask;
  /// An unlisted alias is a synonym that listings do not choose. Any other unlisted row is an
  /// encoding that runs, but that GNU as has no mnemonic for.
  bool listed = true;

  constexpr Encoding operator+(std::uint32_t more) const { return {bits + more, mask, listed}; }
};

struct Row {
  constexpr Row(Isa isa, std::string_view name, Encoding encoding,
                std::initializer_list<const Field*> operands, bool alias, Effects effects = 0,
                Unit unit = {})
      : isa(isa),
        alias(alias),
        unit(unit),
        arity(static_cast<std::uint8_t>(operands.size())),
        effects(effects),
        encoding(encoding),
        name(name) {
    std::copy(operands.begin(), operands.end(), fields.begin());
    for (const Field* field : operands) has_label |= field->kind == Kind::label;
  }

  Isa isa;
  bool alias;  // an extended mnemonic: its effects and unit are those of `base()`
  Unit unit;
  std::uint8_t arity;
  bool has_label = false;
  Effects effects;
  Encoding encoding;
  std::string_view name;  // as in C++ and Python
  std::array<const Field*, max_operands> fields{};

  [[nodiscard]] std::span<const Field* const> operands() const { return {fields.data(), arity}; }
  [[nodiscard]] std::array<std::int32_t, max_operands> extract(std::uint32_t word) const {
    std::array<std::int32_t, max_operands> values{};
    for (std::size_t i = 0; i < arity; ++i) values[i] = fields[i]->layout.extract(word);
    return values;
  }
  /// A load whose result is undefined, since it also loads or updates a register of its address.
  [[nodiscard]] bool overwrites_its_address(
      const std::array<std::int32_t, max_operands>& values) const;
  /// The name in assembly source: "add." for add_rc, "and" for and_.
  [[nodiscard]] std::string mnemonic() const;
  /// The row that the hardware sees.
  [[nodiscard]] const Row& base() const;
  [[nodiscard]] std::size_t index() const;
  [[nodiscard]] bool has_mnemonic() const { return alias || encoding.listed; }
  /// Of `given` operands, whether one goes to this field. Optional ones drop out from the right.
  [[nodiscard]] bool is_given(std::size_t field, std::size_t given) const {
    std::size_t later = 0;
    for (std::size_t i = field + 1; i < arity; ++i) later += fields[i]->optional ? 1 : 0;
    return !fields[field]->optional || later + given >= arity;
  }
  [[nodiscard]] bool is_vmx() const;
};

std::span<const Row> ppc_rows();
std::span<const Row> spu_rows();
inline std::span<const Row> rows(Isa isa) { return isa == Isa::ppc ? ppc_rows() : spu_rows(); }

/// The row that the hardware would execute for `word`, or null. Never an alias.
const Row* decode(Isa isa, std::uint32_t word);

/// The name of an SPU channel, or its number if it has none.
std::string channel_name(int channel);

}  // namespace synth::isa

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

extern const std::span<const Row> ppc_rows;
extern const std::span<const Row> spu_rows;
inline std::span<const Row> rows(Isa isa) { return isa == Isa::ppc ? ppc_rows : spu_rows; }

/// The row that the hardware would execute for `word`, or null. Never an alias.
const Row* decode(Isa isa, std::uint32_t word);

/// The name of an SPU channel, or its number if it has none.
std::string channel_name(int channel);

}  // namespace synth::isa

#define SYNTH_DEFINE_ROW(isa, name, semantics, encoding, fields, effects, unit) \
  {Isa::isa, #name, encoding, {SYNTH_LIST fields}, false, effects, Unit::unit},
#define SYNTH_DEFINE_ALIAS(isa, name, encoding, fields) \
  {Isa::isa, #name, encoding, {SYNTH_LIST fields}, true},

// The typed callable behind each mnemonic, and the shorthands that the tables are written in.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <limits>
#include <utility>

#include "synth/isa/fields.hpp"

namespace synth::isa {

/// An argument for a field of kind K. An integer may stand for anything; a register or a label
/// only for its own kind.
template <Kind K>
struct Argument : Operand {
  template <std::integral T>
  Argument(T number) : Operand{Kind::immediate, 0, static_cast<std::int64_t>(+number)} {
    if (std::is_unsigned_v<T> && value < 0) value = std::numeric_limits<std::int64_t>::max();
  }
  Argument(Register<K> reg) : Operand{K, 0, reg.number} {}
  Argument(Label label) requires(K == Kind::label) : Operand{K, label.owner, label.id} {}
  /// A variable's register, whose kind is checked at run time.
  Argument(Operand symbol) : Operand(symbol) {}
};

const Row& row_at(Isa isa, int index);

template <const FieldRef&... Fields>
struct Mnemonic {
  Isa isa;
  int index;
  std::uint32_t bits;
  Effects effects;

  /// Inlined, the usual case comes down to a few comparisons and shifts.
  [[gnu::always_inline]] Instruction operator()(Argument<Fields.kind>... arguments) const {
    constexpr Effects with_rules =
        effect::multiple | ((false || ... || (Fields.role == Role::modify)) ? effect::loads : 0);
    std::uint32_t word = bits;
    if ((effects & with_rules) != 0 || !(insert<Fields>(arguments, word) && ...)) [[unlikely]] {
      return {row_at(isa, index), std::array<Operand, sizeof...(Fields)>{arguments...}};
    }
    return encoded(word, arguments...);
  }

  /// Without the optional operands.
  template <class... Given>
  requires(sizeof...(Given) < sizeof...(Fields) &&
           sizeof...(Given) == (0 + ... + !Fields.optional)) Instruction
  operator()(const Given&... given) const {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return Instruction(row_at(isa, index),
                         std::array<Operand, sizeof...(I)>{Argument<required_kind(I)>(given)...});
    }
    (std::index_sequence_for<Given...>{});
  }

 private:
  [[nodiscard, gnu::always_inline]] Instruction encoded(std::uint32_t word,
                                                        Argument<Fields.kind>... arguments) const {
    Instruction made(word, row_at(isa, index), static_cast<std::int32_t>(arguments.value)...);
    const std::array<std::uint16_t, max_operands + 4> marks{
        mark::of(Fields.kind, arguments.value, Fields.writes())..., mark::nothing, mark::nothing,
        mark::nothing, mark::nothing};
    made.marks_ = {mark::of(isa, index), marks[0], marks[1], marks[2], marks[3]};
    return made;
  }

  template <const FieldRef& F>
  [[gnu::always_inline]] static bool insert(Operand given, std::uint32_t& word) {
    constexpr Field field = F;
    constexpr auto place = field.layout.insert;
    const bool right_kind =
        given.kind == Kind::immediate || (is_register(field.kind) && given.kind == field.kind);
    if (given.owner != 0 || !right_kind || !field.accepts(given.value)) return false;
    word = place(word, static_cast<std::int32_t>(given.value));
    return true;
  }

  static constexpr Kind required_kind(std::size_t position) {
    for (const Field* field : std::array<const Field*, sizeof...(Fields)>{&Fields...}) {
      if (!field->optional && position-- == 0) return field->kind;
    }
    return Kind::immediate;
  }
};

}  // namespace synth::isa

// Whoever includes a table defines SYNTH_ROW(name, semantics, encoding, fields, effects, unit) and
// SYNTH_ALIAS(name, encoding, fields). The table undefines them.
#define SYNTH_LIST(...) __VA_ARGS__
#define SYNTH_OP(name, ...) SYNTH_ROW(name, name, __VA_ARGS__)
#define SYNTH_WITH_RC(name, dotted, semantics, encoding, fields, effects, unit) \
  SYNTH_ROW(name, semantics, encoding, fields, effects, unit)                   \
  SYNTH_ROW(dotted, semantics, (encoding) + 1, fields, (effects) | records, unit)
#define SYNTH_OP_RC(name, ...) SYNTH_WITH_RC(name, name##_rc, name, __VA_ARGS__)
#define SYNTH_OP_OE(name, encoding, fields, effects, unit) \
  SYNTH_OP_RC(name, encoding, fields, effects, unit)       \
  SYNTH_WITH_RC(name##o, name##o_rc, name, (encoding) + 0x400, fields, (effects) | overflows, unit)
#define SYNTH_ALIAS_RC(name, encoding, fields) \
  SYNTH_ALIAS(name, encoding, fields) SYNTH_ALIAS(name##_rc, (encoding) + 1, fields)

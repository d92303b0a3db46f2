// The typed callable behind each mnemonic, and the shorthands that the tables are written in.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <limits>
#include <utility>

#include "synth/isa/instruction.hpp"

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

/// What the C++ type of a mnemonic knows of an operand field.
struct Slot {
  Kind kind;
  bool optional = false;  // may be left out, and is then 0
};

namespace slots {
inline constexpr Slot gpr{Kind::gpr}, fpr{Kind::fpr}, vr{Kind::vr}, cr{Kind::cr}, spu{Kind::spu},
    immediate{Kind::immediate}, label{Kind::label}, optional_cr{Kind::cr, true},
    optional_spu{Kind::spu, true}, optional_immediate{Kind::immediate, true};
}

template <Slot... Slots>
struct Mnemonic {
  Isa isa;
  int index;

  Instruction operator()(Argument<Slots.kind>... arguments) const {
    return {row_at(isa, index), std::array<Operand, sizeof...(Slots)>{arguments...}};
  }

  /// Without the optional operands.
  template <class... Given>
  requires(sizeof...(Given) < sizeof...(Slots) &&
           sizeof...(Given) == (0 + ... + !Slots.optional)) Instruction
  operator()(const Given&... given) const {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return Instruction(row_at(isa, index),
                         std::array<Operand, sizeof...(I)>{Argument<required_kind(I)>(given)...});
    }
    (std::index_sequence_for<Given...>{});
  }

 private:
  static constexpr Kind required_kind(std::size_t position) {
    for (const Slot slot : std::array<Slot, sizeof...(Slots)>{Slots...}) {
      if (!slot.optional && position-- == 0) return slot.kind;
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

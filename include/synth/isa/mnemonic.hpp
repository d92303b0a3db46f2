// The typed callable behind each mnemonic, and the shorthands that the tables are written in.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <limits>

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

template <Kind... Kinds>
struct Mnemonic {
  Isa isa;
  int index;

  Instruction operator()(Argument<Kinds>... arguments) const {
    const std::array<Operand, sizeof...(Kinds)> operands{arguments...};
    return {row_at(isa, index), operands};
  }
};

/// A leading condition field may be left out, and is then cr0.
template <Kind... Rest>
struct Mnemonic<Kind::cr, Rest...> {
  Isa isa;
  int index;

  Instruction operator()(Argument<Kind::cr> field, Argument<Rest>... rest) const {
    return {row_at(isa, index), std::array<Operand, sizeof...(Rest) + 1>{field, rest...}};
  }
  Instruction operator()(Argument<Rest>... rest) const {
    return {row_at(isa, index), std::array<Operand, sizeof...(Rest)>{rest...}};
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

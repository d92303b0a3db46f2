// The building blocks of operand layouts, and the macros that turn table lines into rows.
#pragma once

#include <cstdint>

#include "isa/table.hpp"

namespace synth::isa {

template <int Shift, int Width, int Step = 1>
inline constexpr Layout bits{
    0, ((1 << Width) - 1) * Step, Step,
    [](std::uint32_t word, std::int32_t value) {
      return word | (static_cast<std::uint32_t>(value / Step) & ((1U << Width) - 1)) << Shift;
    },
    [](std::uint32_t word) {
      return static_cast<std::int32_t>((word >> Shift) & ((1U << Width) - 1)) * Step;
    }};

template <int Shift, int Width, int Step = 1>
inline constexpr Layout signed_bits{
    -(1 << (Width - 1)) * Step, ((1 << (Width - 1)) - 1) * Step, Step,
    bits<Shift, Width, Step>.insert, [](std::uint32_t word) {
      return (static_cast<std::int32_t>(word << (32 - Shift - Width)) >> (32 - Width)) * Step;
    }};

constexpr Layout within(Layout layout, std::int32_t min, std::int32_t max) {
  layout.min = min;
  layout.max = max;
  return layout;
}

constexpr Layout only(Layout layout, bool (*valid)(std::int32_t)) {
  layout.valid = valid;
  return layout;
}

constexpr Encoding unlisted(Encoding encoding) { return {encoding.bits, encoding.mask, false}; }

/// Lets a table line name its fields by value.
struct FieldRef : Field {
  constexpr operator const Field*() const { return this; }
};

}  // namespace synth::isa

#define SYNTH_DEFINE_FIELD(name, slot, role, layout) \
  constexpr FieldRef name{{#name, slots::slot.kind, slots::slot.optional, Role::role, layout}};
#define SYNTH_DEFINE_ROW(isa, name, semantics, encoding, fields, effects, unit) \
  {Isa::isa, #name, encoding, {SYNTH_LIST fields}, false, effects, Unit::unit},
#define SYNTH_DEFINE_ALIAS(isa, name, encoding, fields) \
  {Isa::isa, #name, encoding, {SYNTH_LIST fields}, true},

// What the instruction tables are written in: operand fields, their layouts, and effects.
#pragma once

#include <cstdint>
#include <string_view>

#include "synth/isa/instruction.hpp"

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
  [[nodiscard]] constexpr bool writes() const {
    return role == Role::write || role == Role::modify;
  }
  [[nodiscard]] constexpr bool accepts(std::int64_t value) const {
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

/// The fixed bits of a row, and those among them that the hardware decodes.
struct Encoding {
  std::uint32_t bits;
  std::uint32_t mask;
  /// An unlisted alias is a synonym that listings do not choose. Any other unlisted row is an
  /// encoding that runs, but that GNU as has no mnemonic for.
  bool listed = true;

  constexpr Encoding operator+(std::uint32_t more) const { return {bits + more, mask, listed}; }
};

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

/// What a table's field says of its kind.
struct Slot {
  Kind kind;
  bool optional = false;  // may be left out, and is then 0
};

namespace slots {
inline constexpr Slot gpr{Kind::gpr}, fpr{Kind::fpr}, vr{Kind::vr}, cr{Kind::cr}, spu{Kind::spu},
    immediate{Kind::immediate}, label{Kind::label}, optional_cr{Kind::cr, true},
    optional_spu{Kind::spu, true}, optional_immediate{Kind::immediate, true};
}

/// Lets a table line name its fields by value.
struct FieldRef : Field {
  constexpr operator const Field*() const { return this; }
};

}  // namespace synth::isa

#define SYNTH_DEFINE_FIELD(name, slot, role, layout) \
  inline constexpr FieldRef name{                    \
      {#name, slots::slot.kind, slots::slot.optional, Role::role, layout}};

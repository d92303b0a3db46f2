// PowerPC's instruction forms and irregular fields.
#pragma once

#include <bit>

#include "synth/isa/mnemonic.hpp"

namespace synth::isa::ppc_forms {

using namespace effect;
using std::int32_t;
using std::uint32_t;

constexpr Encoding form(uint32_t opcode, uint32_t low_bits, uint32_t low_mask) {
  return {opcode << 26 | low_bits, 0xFC000000 | low_mask};
}
constexpr Encoding primary(uint32_t opcode) { return form(opcode, 0, 0); }
constexpr Encoding ds(uint32_t opcode, uint32_t low) { return form(opcode, low, 3); }
constexpr Encoding branch_form(uint32_t opcode, uint32_t aa_lk) { return form(opcode, aa_lk, 3); }
constexpr Encoding x(uint32_t opcode, uint32_t more) { return form(opcode, more << 1, 0x7FF); }
constexpr Encoding xo(uint32_t more) { return form(31, more << 1, 0x3FF); }
constexpr Encoding xa(uint32_t more) { return form(31, more << 1, 0x7FE); }
constexpr Encoding xs(uint32_t more) { return form(31, more << 2, 0x7FD); }
constexpr Encoding a(uint32_t opcode, uint32_t more) { return form(opcode, more << 1, 0x3F); }
constexpr Encoding m(uint32_t opcode) { return form(opcode, 0, 1); }
constexpr Encoding md(uint32_t more) { return form(30, more << 2, 0x1D); }
constexpr Encoding mds(uint32_t more) { return form(30, more << 1, 0x1F); }
constexpr Encoding vx(uint32_t more) { return form(4, more, 0x7FF); }
constexpr Encoding va(uint32_t more) { return form(4, more, 0x3F); }
constexpr Encoding cr_move(uint32_t more, uint32_t one_field) {
  return form(31, one_field << 20 | more << 1, 0x1007FF);
}
constexpr uint32_t when(uint32_t bo, uint32_t bi) { return bo << 21 | bi << 16; }

/// A number whose low five bits and remaining high bits sit in different places.
template <int LowShift, int HighShift, int HighWidth>
inline constexpr Layout split{
    0, (32 << HighWidth) - 1, 1,
    [](uint32_t word, int32_t value) {
      return bits<HighShift, HighWidth>.insert(bits<LowShift, 5>.insert(word, value), value >> 5);
    },
    [](uint32_t word) {
      return bits<HighShift, HighWidth>.extract(word) << 5 | bits<LowShift, 5>.extract(word);
    }};
inline constexpr Layout shift5 = bits<11, 5>, mask_begin = bits<6, 5>, mask_end = bits<1, 5>;
inline constexpr Layout shift6 = split<11, 1, 1>, mask6 = split<6, 5, 1>;
inline constexpr Layout special_register = split<16, 11, 5>;
constexpr uint32_t spr(int32_t number) { return special_register.insert(0, number); }

/// An operand n that sets `Main` to n and `Other` to Bias + Sign * n.
template <const Layout& Main, const Layout& Other, int Bias, int Sign>
inline constexpr Layout paired{Main.min, Main.max, 1,
                               [](uint32_t word, int32_t value) {
                                 return Other.insert(Main.insert(word, value), Bias + Sign * value);
                               },
                               Main.extract};
template <int First, int Second>
inline constexpr Layout twice = paired<bits<First, 5>, bits<Second, 5>, 0, 1>;
inline constexpr Layout shift_left_word = paired<shift5, mask_end, 31, -1>;
inline constexpr Layout shift_right_word = paired<mask_begin, shift5, 32, -1>;
inline constexpr Layout shift_left_doubleword = paired<shift6, mask6, 63, -1>;
inline constexpr Layout shift_right_doubleword = paired<mask6, shift6, 64, -1>;

inline constexpr Layout thrice = paired<bits<21, 5>, twice<16, 11>, 0, 1>;

/// Adds Scale * n + Bias to a field, modulo its size.
template <const Layout& Target, int Scale, int Bias = 0>
struct Term {
  static constexpr uint32_t add(uint32_t word, int32_t n) {
    return Target.insert(word & ~Target.insert(0, -1), Target.extract(word) + Scale * n + Bias);
  }
};

/// An operand that shares fields with others. It cannot be read back, so its rows are unlisted.
template <int Min, int Max, class... Terms>
inline constexpr Layout linear{
    Min, Max, 1, [](uint32_t word, int32_t n) { return ((word = Terms::add(word, n)), ...); },
    nullptr};

inline constexpr Layout byte_count{
    1, 32, 1, shift5.insert, [](uint32_t word) { return (shift5.extract(word) + 31) % 32 + 1; }};

constexpr bool is_one_field(int32_t mask) {
  return std::has_single_bit(static_cast<uint32_t>(mask));
}
/// GNU as turns an mtcrf of one field into mtocrf, which is far quicker on the PPE.
inline constexpr Layout field_mask{0, 255, 1,
                                   [](uint32_t word, int32_t mask) {
                                     return bits<12, 8>.insert(word, mask) |
                                            (is_one_field(mask) ? 1U << 20 : 0);
                                   },
                                   bits<12, 8>.extract};

/// The bits of BO that a form does not use must be 0, and so must a hint's "taken" without its
/// "valid".
constexpr bool is_branch_option(int32_t bo) {
  switch (bo & 0x14) {
    case 0x00: return (bo & 1) == 0;
    case 0x04: return (bo & 3) != 1;
    case 0x10: return (bo & 9) != 1;
    default: return bo == 0x14;
  }
}
constexpr bool keeps_counter(int32_t bo) { return is_branch_option(bo) && (bo & 4) != 0; }

#define SYNTH_FIELD SYNTH_DEFINE_FIELD
#include "synth/isa/tables/ppc_fields.def"

}  // namespace synth::isa::ppc_forms

// PowerPC's instruction forms and irregular fields, and its table built from them.
#include "isa/layouts.hpp"

namespace synth::isa {
namespace {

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
constexpr Layout split{
    0, (32 << HighWidth) - 1, 1,
    [](uint32_t word, int32_t value) {
      return bits<HighShift, HighWidth>.insert(bits<LowShift, 5>.insert(word, value), value >> 5);
    },
    [](uint32_t word) {
      return bits<HighShift, HighWidth>.extract(word) << 5 | bits<LowShift, 5>.extract(word);
    }};
constexpr Layout shift5 = bits<11, 5>, mask_begin = bits<6, 5>, mask_end = bits<1, 5>;
constexpr Layout shift6 = split<11, 1, 1>, mask6 = split<6, 5, 1>;
constexpr Layout special_register = split<16, 11, 5>;
constexpr uint32_t spr(int32_t number) { return special_register.insert(0, number); }

/// An operand n that sets `Main` to n and `Other` to Bias + Sign * n.
template <const Layout& Main, const Layout& Other, int Bias, int Sign>
constexpr Layout paired{Main.min, Main.max, 1,
                        [](uint32_t word, int32_t value) {
                          return Other.insert(Main.insert(word, value), Bias + Sign * value);
                        },
                        Main.extract};
template <int First, int Second>
constexpr Layout twice = paired<bits<First, 5>, bits<Second, 5>, 0, 1>;
constexpr Layout shift_left_word = paired<shift5, mask_end, 31, -1>;
constexpr Layout shift_right_word = paired<mask_begin, shift5, 32, -1>;
constexpr Layout shift_left_doubleword = paired<shift6, mask6, 63, -1>;
constexpr Layout shift_right_doubleword = paired<mask6, shift6, 64, -1>;

#define SYNTH_FIELD SYNTH_DEFINE_FIELD
#include "synth/isa/tables/ppc_fields.def"

constexpr Row table[] = {
#define SYNTH_ROW(...) SYNTH_DEFINE_ROW(ppc, __VA_ARGS__)
#define SYNTH_ALIAS(...) SYNTH_DEFINE_ALIAS(ppc, __VA_ARGS__)
#include "synth/isa/tables/ppc.def"
#define SYNTH_ROW(...) SYNTH_DEFINE_ROW(ppc, __VA_ARGS__)
#define SYNTH_ALIAS(...) SYNTH_DEFINE_ALIAS(ppc, __VA_ARGS__)
#include "synth/isa/tables/vmx.def"
};

constexpr std::size_t scalar_rows =
    std::initializer_list<int>{
#define SYNTH_ROW(...) 0,
#define SYNTH_ALIAS(...) 0,
#include "synth/isa/tables/ppc.def"
    }
        .size();

}  // namespace

std::span<const Row> ppc_rows() { return table; }

bool Row::is_vmx() const { return isa == Isa::ppc && index() >= scalar_rows; }

}  // namespace synth::isa

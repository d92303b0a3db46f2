// The SPU's instruction forms and irregular fields.
#pragma once

#include "synth/isa/mnemonic.hpp"

namespace synth::isa::spu_forms {

using namespace effect;

template <int Width>
constexpr Encoding op(std::uint32_t opcode) {
  return {opcode << 21, ~0U << (32 - Width)};
}

/// An indirect branch, which also decodes the bits that enable and disable interrupts.
constexpr Encoding indirect(std::uint32_t opcode) { return {opcode << 21, 0xFFEC0000}; }

inline constexpr std::uint32_t enable_bit = 0x40000, disable_bit = 0x80000;

/// A power of two, held as its distance below Bias.
template <int Bias>
inline constexpr Layout scale{
    0, 127, 1,
    [](std::uint32_t word, std::int32_t n) { return bits<14, 8>.insert(word, Bias - n); },
    [](std::uint32_t word) { return Bias - bits<14, 8>.extract(word); }};

/// The distance to a hinted branch, whose top two bits sit apart from the other seven.
template <int Shift>
inline constexpr Layout hinted{
    -1024, 1020, 4,
    [](std::uint32_t word, std::int32_t n) {
      return bits<Shift, 2>.insert(bits<0, 7>.insert(word, n >> 2), n >> 9);
    },
    [](std::uint32_t word) {
      return signed_bits<Shift, 2, 512>.extract(word) + bits<0, 7, 4>.extract(word);
    }};

#define SYNTH_FIELD SYNTH_DEFINE_FIELD
#include "synth/isa/tables/spu_fields.def"

}  // namespace synth::isa::spu_forms

// The SPU's registers, channels and mnemonics.
#pragma once

#include "synth/isa/spu_forms.hpp"

namespace synth::isa {

/// The index of each row in its table.
enum class SpuRow : int {
#define SYNTH_ROW(name, ...) name,
#define SYNTH_ALIAS(name, ...) name,
#include "synth/isa/tables/spu.def"
};

namespace spu_forms {

#define SYNTH_MNEMONIC(name, encoding, fields, effects)         \
  inline constexpr Mnemonic<SYNTH_LIST fields> name##_mnemonic{ \
      Isa::spu, static_cast<int>(SpuRow::name), (encoding).bits, effects};
#define SYNTH_ROW(name, semantics, encoding, fields, effects, unit) \
  SYNTH_MNEMONIC(name, encoding, fields, effects)
#define SYNTH_ALIAS(name, encoding, fields) SYNTH_MNEMONIC(name, encoding, fields, none)
#include "synth/isa/tables/spu.def"
#undef SYNTH_MNEMONIC

}  // namespace spu_forms
}  // namespace synth::isa

namespace synth::spu {

using Register = isa::Register<isa::Kind::spu>;

inline constexpr Register r0{0}, r1{1}, r2{2}, r3{3}, r4{4}, r5{5}, r6{6}, r7{7}, r8{8}, r9{9},
    r10{10}, r11{11}, r12{12}, r13{13}, r14{14}, r15{15}, r16{16}, r17{17}, r18{18}, r19{19},
    r20{20}, r21{21}, r22{22}, r23{23}, r24{24}, r25{25}, r26{26}, r27{27}, r28{28}, r29{29},
    r30{30}, r31{31}, r32{32}, r33{33}, r34{34}, r35{35}, r36{36}, r37{37}, r38{38}, r39{39},
    r40{40}, r41{41}, r42{42}, r43{43}, r44{44}, r45{45}, r46{46}, r47{47}, r48{48}, r49{49},
    r50{50}, r51{51}, r52{52}, r53{53}, r54{54}, r55{55}, r56{56}, r57{57}, r58{58}, r59{59},
    r60{60}, r61{61}, r62{62}, r63{63}, r64{64}, r65{65}, r66{66}, r67{67}, r68{68}, r69{69},
    r70{70}, r71{71}, r72{72}, r73{73}, r74{74}, r75{75}, r76{76}, r77{77}, r78{78}, r79{79},
    r80{80}, r81{81}, r82{82}, r83{83}, r84{84}, r85{85}, r86{86}, r87{87}, r88{88}, r89{89},
    r90{90}, r91{91}, r92{92}, r93{93}, r94{94}, r95{95}, r96{96}, r97{97}, r98{98}, r99{99},
    r100{100}, r101{101}, r102{102}, r103{103}, r104{104}, r105{105}, r106{106}, r107{107},
    r108{108}, r109{109}, r110{110}, r111{111}, r112{112}, r113{113}, r114{114}, r115{115},
    r116{116}, r117{117}, r118{118}, r119{119}, r120{120}, r121{121}, r122{122}, r123{123},
    r124{124}, r125{125}, r126{126}, r127{127};
inline constexpr Register sp = r1;

#define SYNTH_CHANNEL(name, number) inline constexpr int name = number;
#include "synth/isa/tables/spu_channels.def"
#define SYNTH_CONSTANT(name, value) inline constexpr auto name = value;
#include "synth/isa/tables/spu_constants.def"

enum class Direction : std::uint8_t { none, read, write };

/// How an SPU may use a channel.
constexpr Direction direction_of(int channel) {
  constexpr std::uint32_t assigned = 0
#define SYNTH_CHANNEL(name, number) | 1U << (number)
#include "synth/isa/tables/spu_channels.def"
      ;
  constexpr std::uint32_t readable = 0
#define SYNTH_CHANNEL(name, number) | (#name[4] == 'R' ? 1U << (number) : 0)
#include "synth/isa/tables/spu_channels.def"
      ;
  if (channel < 0 || channel > 31 || ((assigned >> channel) & 1) == 0) return Direction::none;
  return ((readable >> channel) & 1) != 0 ? Direction::read : Direction::write;
}

inline constexpr std::uint32_t local_store_size = 0x40000;
/// The furthest that lqd and stqd reach in both directions.
inline constexpr int max_displacement = 8176;
inline constexpr int max_dma_size = 16384;
inline constexpr int max_spus = 8;

/// SPU n of a run has its local store in main storage at `first_local_store + n * spu_spacing`, and
/// its problem state right above that.
inline constexpr std::uint64_t first_local_store = 0xE000'0000, spu_spacing = 0x10'0000;

#define SYNTH_ROW(name, ...) SYNTH_ALIAS(name, __VA_ARGS__)
#define SYNTH_ALIAS(name, ...) inline constexpr auto name = isa::spu_forms::name##_mnemonic;
#include "synth/isa/tables/spu.def"

}  // namespace synth::spu

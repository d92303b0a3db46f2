// SPU loads, stores, shuffles and quadword shifts. See instructions.hpp for `m`.
#pragma once

#include "semantics/spu_integer.hpp"

namespace synth::semantics::spu {

// Loads and stores wrap around the local store, and ignore the low four address bits.

void load(auto& m, int rt, const auto& address) {
  set(m, rt, m.load_local(address & u64{0x3FFF0}));
}
void store(auto& m, int rs, const auto& address) {
  m.store_local(address & u64{0x3FFF0}, r(m, rs));
}

void lqd(auto& m, int rt, int d, int ra) { load(m, rt, scalar(m, ra) + constant(d)); }
void lqx(auto& m, int rt, int ra, int rb) { load(m, rt, scalar(m, ra) + scalar(m, rb)); }
void lqa(auto& m, int rt, int address) { load(m, rt, constant(address)); }
void lqr(auto& m, int rt, int d) { load(m, rt, m.pc() + constant(d)); }
void stqd(auto& m, int rs, int d, int ra) { store(m, rs, scalar(m, ra) + constant(d)); }
void stqx(auto& m, int rs, int ra, int rb) { store(m, rs, scalar(m, ra) + scalar(m, rb)); }
void stqa(auto& m, int rs, int address) { store(m, rs, constant(address)); }
void stqr(auto& m, int rs, int d) { store(m, rs, m.pc() + constant(d)); }

/// The lowest byte of the preferred slot, in every byte.
auto low_byte(auto& m, int n) { return splat_lane<u8>(r(m, n), 3); }

/// The shufb control that inserts a scalar of `size` bytes at an address.
void insertion(auto& m, int rt, int size, const auto& address) {
  const auto first = address & all<u8>(16 - size);
  const auto here = p::eq<u8>(byte_numbers() & all<u8>(16 - size), first);
  const V128 source = V128::bytes([&](int b) { return std::max(4 - size, 0) + b % size; });
  set(m, rt, p::select(here, source, byte_numbers() | all<u8>(16)));
}

#define SYNTH_INSERTION(stem, size)                                       \
  void stem##d(auto& m, int rt, int d, int ra) {                          \
    insertion(m, rt, size, p::add<u8>(low_byte(m, ra), all<u8>(d)));      \
  }                                                                       \
  void stem##x(auto& m, int rt, int ra, int rb) {                         \
    insertion(m, rt, size, p::add<u8>(low_byte(m, ra), low_byte(m, rb))); \
  }
SYNTH_INSERTION(cb, 1)
SYNTH_INSERTION(ch, 2)
SYNTH_INSERTION(cw, 4)
SYNTH_INSERTION(cd, 8)
#undef SYNTH_INSERTION

/// Control bytes 10xxxxxx, 110xxxxx and 111xxxxx give 0x00, 0xFF and 0x80.
void shufb(auto& m, int rt, int ra, int rb, int rc) {
  const auto control = r(m, rc);
  const V128 fixed_bytes = V128::from(V128::Lanes<u8>{0, 0, 0, 0, 0, 0, 0xFF, 0x80});
  const auto fixed = p::shuffle(fixed_bytes, p::shr<u16>(control, all<u16>(5)) & all<u8>(7));
  const auto picked = p::and_not(permute(r(m, ra), r(m, rb), control), p::gt<s8>(V128{}, control));
  set(m, rt, picked | fixed);
}

// Quadword shifts. Each count arrives in every byte.

auto negated(const auto& count) { return p::sub<u8>(V128{}, count); }
auto whole_bytes(const auto& bit_count) {
  return p::shr<u16>(bit_count, all<u16>(3)) & all<u8>(31);
}

auto by_bytes_left(const auto& x, const auto& count) {
  return shift_bytes_left(x, count & all<u8>(31));
}
auto by_bytes_around(const auto& x, const auto& count) {
  return rotate_bytes(x, count & all<u8>(15));
}
auto by_bytes_right(const auto& x, const auto& count) {
  return shift_bytes_right(x, negated(count) & all<u8>(31));
}
auto by_bits_left(const auto& x, const auto& count) {
  return shift_bits_left(x, shift_bytes_left(x, all<u8>(4)), count & all<u32>(7));
}
auto by_bits_around(const auto& x, const auto& count) {
  return shift_bits_left(x, rotate_bytes(x, all<u8>(4)), count & all<u32>(7));
}
auto by_bits_right(const auto& x, const auto& count) {
  return shift_bits_right(x, negated(count) & all<u32>(7));
}

#define SYNTH_SHIFT(name, shift)                                                               \
  void name(auto& m, int rt, int ra, int rb) { set(m, rt, shift(r(m, ra), low_byte(m, rb))); } \
  void name##i(auto& m, int rt, int ra, int count) { set(m, rt, shift(r(m, ra), all<u8>(count))); }
#define SYNTH_QUADWORD(stem, direction)                                       \
  SYNTH_SHIFT(stem##bi, by_bits_##direction)                                  \
  SYNTH_SHIFT(stem##by, by_bytes_##direction)                                 \
  void stem##bybi(auto& m, int rt, int ra, int rb) {                          \
    set(m, rt, by_bytes_##direction(r(m, ra), whole_bytes(low_byte(m, rb)))); \
  }
SYNTH_QUADWORD(shlq, left)
SYNTH_QUADWORD(rotq, around)
SYNTH_QUADWORD(rotqm, right)
#undef SYNTH_QUADWORD
#undef SYNTH_SHIFT

// Between a bit for each lane and a mask

inline V128 preferred_slot() { return V128::of(~0U, 0, 0, 0); }
void set_preferred(auto& m, int rt, const auto& value) {
  set(m, rt, p::splat<u32>(value) & preferred_slot());
}

void form_mask(auto& m, int rt, int ra, int size) {
  const auto bit = [=](int b) { return (15 - b) / size; };
  const V128 bits = V128::bytes([&](int b) { return 1 << bit(b) % 8; });
  set(m, rt,
      p::eq<u8>(pick_bytes(r(m, ra), V128::bytes([&](int b) { return 3 - bit(b) / 8; })) & bits,
                bits));
}
void fsm(auto& m, int rt, int ra) { form_mask(m, rt, ra, 4); }
void fsmh(auto& m, int rt, int ra) { form_mask(m, rt, ra, 2); }
void fsmb(auto& m, int rt, int ra) { form_mask(m, rt, ra, 1); }

void gather_bits(auto& m, int rt, int ra, int size) {
  const V128 lowest_first =
      V128::bytes([=](int b) { return (b ^ 3) * size < 16 ? 15 - (b ^ 3) * size : 0x80; });
  const auto bits = p::sign_bits(p::shl<u16>(pick_bytes(r(m, ra), lowest_first), all<u16>(7)));
  set_preferred(m, rt, bits);
}
void gb(auto& m, int rt, int ra) { gather_bits(m, rt, ra, 4); }
void gbh(auto& m, int rt, int ra) { gather_bits(m, rt, ra, 2); }
void gbb(auto& m, int rt, int ra) { gather_bits(m, rt, ra, 1); }

void orx(auto& m, int rt, int ra) {
  const auto halves = r(m, ra) | rotate_bytes(r(m, ra), all<u8>(8));
  set(m, rt, (halves | rotate_bytes(halves, all<u8>(4))) & preferred_slot());
}

}  // namespace synth::semantics::spu

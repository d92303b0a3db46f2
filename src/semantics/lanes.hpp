// Idioms that the PPE and the SPU share, built from the primitives. Byte and lane numbers here are
// the guest's.
#pragma once

#include <utility>

#include "isa/table.hpp"
#include "semantics/primitives.hpp"

namespace synth::semantics {

namespace p = prim;
using prim::all;

constexpr u64 constant(int immediate) { return static_cast<u64>(s64{immediate}); }

/// Where the guest's lane `index` is among the host's lanes.
template <class T>
constexpr int host_lane(int index) {
  return index ^ (4 / static_cast<int>(sizeof(T)) - 1);
}

inline V128 byte_numbers() { return V128::of(0x00010203, 0x04050607, 0x08090A0B, 0x0C0D0E0F); }

/// Byte `control & 15` of `a`, or zero where `control` has its top bit set.
auto pick_bytes(const auto& a, const auto& control) { return p::shuffle(a, control ^ all<u8>(3)); }

/// Byte `control & 31` of `a` followed by `b`.
auto permute(const auto& a, const auto& b, const auto& control) {
  const auto index = control & all<u8>(31);
  // Each half sees a set top bit for the bytes that the other supplies.
  return pick_bytes(a, p::add<u8>(index, all<u8>(0x70))) |
         pick_bytes(b, p::sub<u8>(index, all<u8>(16)));
}

// `count` has the same number, at most 31, in every byte.
auto rotate_bytes(const auto& a, const auto& count) {
  return pick_bytes(a, p::add<u8>(byte_numbers(), count));
}
auto shift_bytes_left(const auto& a, const auto& count) {
  return pick_bytes(a, p::add<u8>(byte_numbers() | all<u8>(0x70), count));
}
auto shift_bytes_right(const auto& a, const auto& count) {
  return pick_bytes(a, p::sub<u8>(byte_numbers(), count));
}

// `count` has the same number, at most 7, in every word.
auto shift_bits_left(const auto& a, const auto& following, const auto& count) {
  return p::shl<u32>(a, count) | p::shr<u32>(following, p::sub<u32>(all<u32>(32), count));
}
auto shift_bits_right(const auto& a, const auto& count) {
  const auto preceding = shift_bytes_right(a, all<u8>(4));
  return p::shr<u32>(a, count) | p::shl<u32>(preceding, p::sub<u32>(all<u32>(32), count));
}

template <class T>
auto splat_lane(const auto& a, int index) {
  constexpr int size = sizeof(T);
  return pick_bytes(a, V128::bytes([&](int b) { return index * size + b % size; }));
}

/// The left and the right half of each lane of type T, extended as T is signed or not.
template <class T>
auto high_half(const auto& a) {
  return p::shr<T>(a, all<T>(4 * sizeof(T)));
}
template <class T>
auto low_half(const auto& a) {
  if constexpr (std::is_signed_v<T>) {
    return high_half<T>(p::shl<T>(a, all<T>(4 * sizeof(T))));
  } else {
    return a & all<T>((u64{1} << 4 * sizeof(T)) - 1);
  }
}

template <class T>
auto multiply_high_halves(const auto& a, const auto& b) {
  return p::mul<T>(high_half<T>(a), high_half<T>(b));
}
template <class T>
auto multiply_low_halves(const auto& a, const auto& b) {
  return p::mul<T>(low_half<T>(a), low_half<T>(b));
}

auto exponent_of(const auto& x) { return p::shr<u32>(x, all<u32>(23)) & all<u32>(0xFF); }

/// Each float times 2^scale, as a magnitude truncated to 32 bits, and the lanes where it needs
/// more. Exponent 0 is zero, and exponent 255 is an ordinary one.
auto scaled_magnitude(const auto& x, int scale) {
  const auto exponent = exponent_of(x);
  const auto zero = p::eq<u32>(exponent, V128{});
  const auto count = p::sub<u32>(all<u32>(158 - scale), exponent);
  const auto size = p::shr<u32>(p::shl<u32>(x, all<u32>(8)) | all<u32>(0x80000000), count);
  return std::pair(p::and_not(size, zero), p::and_not(p::gt<s32>(V128{}, count), zero));
}

/// The same as integers of type T, and the lanes that saturated.
template <class T>
auto scaled_integers(const auto& x, int scale) {
  const auto [size, huge] = scaled_magnitude(x, scale);
  const auto negative = p::shr<s32>(x, all<u32>(31));
  const auto limit = std::is_signed_v<T> ? p::sub<u32>(all<u32>(0x7FFFFFFF), negative) : ~negative;
  const auto saturated = huge | p::gt<u32>(size, limit);
  const auto kept = p::select(saturated, limit, size);
  return std::pair(p::sub<u32>(kept ^ negative, negative), saturated);
}

template <class Word>
auto sum_halves(const auto& x) {
  return p::add<u32>(high_half<Word>(x), low_half<Word>(x));
}

/// The sum of the four bytes of each word.
template <class Halfword, class Word>
auto sum_bytes(const auto& x) {
  return sum_halves<Word>(p::add<u16>(high_half<Halfword>(x), low_half<Halfword>(x)));
}

}  // namespace synth::semantics

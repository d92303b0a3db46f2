// The 128-bit value of a vector register or a local-store quadword.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace synth {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using s8 = std::int8_t;
using s16 = std::int16_t;
using s32 = std::int32_t;
using s64 = std::int64_t;
using f32 = float;
using f64 = double;

static_assert(std::endian::native == std::endian::little);

/// Four words in host byte order, the guest's leftmost first. Guest byte b is host byte b ^ 3.
struct V128 {
  using Words = u32 __attribute__((vector_size(16)));
  Words words{};

  template <class T>
  using Lanes = std::array<T, 16 / sizeof(T)>;

  /// Lanes in host order.
  template <class T>
  [[nodiscard]] Lanes<T> lanes() const {
    return std::bit_cast<Lanes<T>>(words);
  }
  template <class T, std::size_t N>
  static V128 from(const std::array<T, N>& lanes) {
    return {std::bit_cast<Words>(lanes)};
  }
  static V128 of(u32 w0, u32 w1, u32 w2, u32 w3) { return {Words{w0, w1, w2, w3}}; }

  template <class T>
  static V128 all(T value) {
    Lanes<T> lanes;
    lanes.fill(value);
    return from(lanes);
  }

  /// The quadword whose guest byte b is `byte_at(b)`.
  static V128 bytes(auto byte_at) {
    Lanes<u8> lanes;
    for (int b = 0; b < 16; ++b) lanes[b ^ 3] = static_cast<u8>(byte_at(b));
    return from(lanes);
  }

  [[nodiscard]] bool is_zero() const { return (lanes<u64>()[0] | lanes<u64>()[1]) == 0; }

  friend V128 operator&(V128 a, V128 b) { return {a.words & b.words}; }
  friend V128 operator|(V128 a, V128 b) { return {a.words | b.words}; }
  friend V128 operator^(V128 a, V128 b) { return {a.words ^ b.words}; }
  friend V128 operator~(V128 a) { return {~a.words}; }
  friend bool operator==(V128 a, V128 b) { return (a ^ b).is_zero(); }
};

}  // namespace synth

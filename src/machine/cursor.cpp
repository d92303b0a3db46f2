#include "machine/cursor.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <cstring>
#include <utility>

namespace synth::machine {
namespace {

constexpr u64 prefetch_distance = 8192;

/// Moves byte b of each doubleword to b ^ Flip, `Width` bytes at a time. Returns how many it did.
template <unsigned Flip, std::size_t Width, u64 Ahead = 0>
[[gnu::always_inline]] inline u64 shuffle_blocks(std::byte* to, const std::byte* from, u64 size) {
  using Block [[gnu::vector_size(Width)]] = u8;
  const u64 whole = size / Width * Width;
#pragma GCC unroll 4
  for (u64 at = 0; at < whole; at += Width) {
    Block block;
    std::memcpy(&block, from + at, Width);
    if (Ahead != 0) __builtin_prefetch(from + at + Ahead, 0, 2);
    [&]<std::size_t... Byte>(std::index_sequence<Byte...> /*all*/) __attribute__((always_inline)) {
      block = __builtin_shufflevector(block, block, (Byte ^ Flip)...);
    }
    (std::make_index_sequence<Width>());
    std::memcpy(to + at, &block, Width);
  }
  return whole;
}

template <unsigned Flip, std::size_t Width>
[[gnu::always_inline]] inline void copy_flipped(std::byte* to, const std::byte* from, u64 size,
                                                bool reads_ahead) {
  // Stores that straddle two cache lines would halve the speed.
  const u64 head = std::min(size, -reinterpret_cast<std::uintptr_t>(to) % Width / 8 * 8);
  u64 done = shuffle_blocks<Flip, 8>(to, from, head);
  done += reads_ahead
              ? shuffle_blocks<Flip, Width, prefetch_distance>(to + done, from + done, size - done)
              : shuffle_blocks<Flip, Width>(to + done, from + done, size - done);
  shuffle_blocks<Flip, 8>(to + done, from + done, size - done);
}

using Copier = void (*)(std::byte* to, const std::byte* from, u64 size, bool reads_ahead);

struct Portable {
  template <unsigned Flip>
  static void copy(std::byte* to, const std::byte* from, u64 size, bool reads_ahead) {
    copy_flipped<Flip, 16>(to, from, size, reads_ahead);
  }
};

template <class Host>
constexpr std::array<Copier, 8> copiers_for{
    Host::template copy<0>, Host::template copy<1>, Host::template copy<2>, Host::template copy<3>,
    Host::template copy<4>, Host::template copy<5>, Host::template copy<6>, Host::template copy<7>};

#ifdef __x86_64__
struct Avx2 {
  template <unsigned Flip>
  [[gnu::target("avx2")]] static void copy(std::byte* to, const std::byte* from, u64 size,
                                           bool reads_ahead) {
    copy_flipped<Flip, 32>(to, from, size, reads_ahead);
  }
};

struct Avx512 {
  template <unsigned Flip>
  [[gnu::target("avx512bw")]] static void copy(std::byte* to, const std::byte* from, u64 size,
                                               bool reads_ahead) {
    copy_flipped<Flip, 64>(to, from, size, reads_ahead);
  }
};

[[gnu::target("avx512f")]] void stream_lines(std::byte* to, const std::byte* from, u64 size) {
  for (u64 at = 0; at < size; at += 64)
    _mm512_stream_si512(reinterpret_cast<__m512i*>(to + at), _mm512_loadu_si512(from + at));
}

/// Whole quadwords, to an aligned place.
void stream_bytes(std::byte* to, const std::byte* from, u64 size) {
  const auto by_quadwords = [&](u64 begin, u64 end) {
    for (u64 at = begin; at < end; at += 16) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
    }
  };
  if (!__builtin_cpu_supports("avx512f")) return by_quadwords(0, size);
  const u64 head = std::min(size, -reinterpret_cast<std::uintptr_t>(to) % 64);
  const u64 lines = (size - head) / 64 * 64;
  by_quadwords(0, head);
  stream_lines(to + head, from + head, lines);
  by_quadwords(head + lines, size);
}
#endif

/// By flip.
const std::array<Copier, 8>& copiers() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw")) return copiers_for<Avx512>;
  if (__builtin_cpu_supports("avx2")) return copiers_for<Avx2>;
#endif
  return copiers_for<Portable>;
}

}  // namespace

void copy(Cursor to, Cursor from, u64 size, bool reads_ahead) {
  const u64 whole = (to.offset | from.offset) % 8 == 0 ? size & ~u64{7} : 0;
  if (whole != 0)
    copiers()[to.flip ^ from.flip](to.base + to.offset, from.base + from.offset, whole,
                                   reads_ahead);
  for (u64 at = whole; at < size; ++at) {
    to.base[(to.offset + at) ^ to.flip] = from.base[(from.offset + at) ^ from.flip];
  }
}

void copy_apart(Cursor to, Cursor from, u64 size, bool reads_ahead) {
  // The library's copy can write a line without reading it first.
  if (to.flip != from.flip) return copy(to, from, size, reads_ahead);
  std::memcpy(to.base + to.offset, from.base + from.offset, size);
}

#ifdef __x86_64__
void stream(Cursor to, Cursor from, u64 size) {
  std::byte* const target = to.base + to.offset;
  if (reinterpret_cast<std::uintptr_t>(target) % 16 != 0) return copy_apart(to, from, size, false);
  if (to.flip == from.flip) return stream_bytes(target, from.base + from.offset, size);
  constexpr u64 part = 4096;
  std::array<std::byte, part> swapped;  // NOLINT(*-member-init): each part fills what it uses
  for (u64 done = 0; done < size; done += part) {
    const u64 length = std::min(part, size - done);
    copy({swapped.data(), 0, to.flip}, {from.base, from.offset + done, from.flip}, length);
    stream_bytes(target + done, swapped.data(), length);
  }
}

void finish_streaming() { _mm_sfence(); }
#else
void stream(Cursor to, Cursor from, u64 size) { copy_apart(to, from, size, false); }
void finish_streaming() {}
#endif

}  // namespace synth::machine

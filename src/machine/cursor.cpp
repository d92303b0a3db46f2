#include "machine/cursor.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace synth::machine {
namespace {

/// Moves byte b of each doubleword to b ^ Flip, `Width` bytes at a time. Returns how many it did.
template <unsigned Flip, std::size_t Width>
[[gnu::always_inline]] inline u64 shuffle_blocks(std::byte* to, const std::byte* from, u64 size) {
  using Block [[gnu::vector_size(Width)]] = u8;
  const u64 whole = size / Width * Width;
#pragma GCC unroll 4
  for (u64 at = 0; at < whole; at += Width) {
    Block block;
    std::memcpy(&block, from + at, Width);
    [&]<std::size_t... Byte>(std::index_sequence<Byte...> /*all*/) __attribute__((always_inline)) {
      block = __builtin_shufflevector(block, block, (Byte ^ Flip)...);
    }
    (std::make_index_sequence<Width>());
    std::memcpy(to + at, &block, Width);
  }
  return whole;
}

template <unsigned Flip, std::size_t Width>
[[gnu::always_inline]] inline void copy_flipped(std::byte* to, const std::byte* from, u64 size) {
  // Stores that straddle two cache lines would halve the speed.
  const u64 head = std::min(size, -reinterpret_cast<std::uintptr_t>(to) % Width / 8 * 8);
  u64 done = shuffle_blocks<Flip, 8>(to, from, head);
  done += shuffle_blocks<Flip, Width>(to + done, from + done, size - done);
  shuffle_blocks<Flip, 8>(to + done, from + done, size - done);
}

using Copier = void (*)(std::byte* to, const std::byte* from, u64 size);

struct Portable {
  template <unsigned Flip>
  static void copy(std::byte* to, const std::byte* from, u64 size) {
    copy_flipped<Flip, 16>(to, from, size);
  }
};

template <class Host>
constexpr std::array<Copier, 8> copiers_for{
    Host::template copy<0>, Host::template copy<1>, Host::template copy<2>, Host::template copy<3>,
    Host::template copy<4>, Host::template copy<5>, Host::template copy<6>, Host::template copy<7>};

#ifdef __x86_64__
struct Avx2 {
  template <unsigned Flip>
  [[gnu::target("avx2")]] static void copy(std::byte* to, const std::byte* from, u64 size) {
    copy_flipped<Flip, 32>(to, from, size);
  }
};

struct Avx512 {
  template <unsigned Flip>
  [[gnu::target("avx512bw")]] static void copy(std::byte* to, const std::byte* from, u64 size) {
    copy_flipped<Flip, 64>(to, from, size);
  }
};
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

void copy(Cursor to, Cursor from, u64 size) {
  const u64 whole = (to.offset | from.offset) % 8 == 0 ? size & ~u64{7} : 0;
  if (whole != 0)
    copiers()[to.flip ^ from.flip](to.base + to.offset, from.base + from.offset, whole);
  for (u64 at = whole; at < size; ++at) {
    to.base[(to.offset + at) ^ to.flip] = from.base[(from.offset + at) ^ from.flip];
  }
}

}  // namespace synth::machine

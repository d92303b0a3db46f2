// Integers of up to 8 bytes in memory, in either byte order.
#pragma once

#include <bit>
#include <cstdint>

namespace synth {

template <class Byte>
std::uint64_t read_bytes(const Byte* bytes, int size, std::endian order) {
  std::uint64_t bits = 0;
  for (int i = 0; i < size; ++i)
    bits =
        bits << 8 | static_cast<std::uint8_t>(bytes[order == std::endian::big ? i : size - 1 - i]);
  return bits;
}

/// Writes the low `size` bytes of `bits`.
template <class Byte>
void write_bytes(Byte* bytes, int size, std::endian order, std::uint64_t bits) {
  for (int i = 0; i < size; ++i)
    bytes[order == std::endian::big ? size - 1 - i : i] = static_cast<Byte>(bits >> 8 * i);
}

}  // namespace synth

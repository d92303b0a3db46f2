// Big-endian guest bytes that are kept in host order.
#pragma once

#include <cstddef>

#include "machine/quadword.hpp"

namespace synth::machine {

/// A position in host memory that holds elements of `flip + 1` bytes in host order. Guest byte b
/// is at `base[b ^ flip]`.
struct Cursor {
  std::byte* base;
  u64 offset;
  unsigned flip;
};

/// The low `size` bytes of a number.
inline Cursor cursor_at(u64& number, u64 size) {
  return {reinterpret_cast<std::byte*>(&number), 0, static_cast<unsigned>(size - 1)};
}

/// Copies `size` guest bytes. Where the two ranges overlap, the result is a mixture.
/// `reads_ahead` also fetches what follows the source into the caches.
void copy(Cursor to, Cursor from, u64 size, bool reads_ahead = false);
/// The same for whole quadwords that do not overlap.
void copy_apart(Cursor to, Cursor from, u64 size, bool reads_ahead);
/// Likewise, past the caches. Other threads may see later stores first, until `finish_streaming`.
void stream(Cursor to, Cursor from, u64 size);
void finish_streaming();

}  // namespace synth::machine

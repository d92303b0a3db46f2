// Big-endian guest bytes kept in host order, and the owned storage that code runs from.
#pragma once

#include <atomic>
#include <cstddef>

#include <memory>
#include <mutex>
#include <span>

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
void copy(Cursor to, Cursor from, u64 size);

/// Zeroed memory that starts with the text of a program: the PPE's low region, or a local store.
class Storage {
 public:
  Storage(u64 base, u64 size, u64 text_size, unsigned flip);

  [[nodiscard]] u64 base() const { return base_; }
  [[nodiscard]] u64 size() const { return size_; }
  [[nodiscard]] u64 text_end() const { return text_end_; }
  [[nodiscard]] std::byte* data() const { return bytes_.get(); }
  [[nodiscard]] Cursor at(u64 address) const { return {data(), address - base_, flip_}; }

  [[nodiscard]] u32 word(u64 address) const;
  /// For the loader: the write does not count as a change to the text.
  void load(u64 address, std::span<const u32> words);
  /// Makes way for another program, while nothing else uses the storage.
  void reset_text(u64 text_size);

  /// Every write by a guest that may touch the text is reported here, once it is done.
  void note_write(u64 address, u64 size) {
    if (address < text_end_) note_text_write(address, size);
  }
  /// Grows with each write to the text.
  [[nodiscard]] u64 text_version() const { return version_.load(std::memory_order_acquire); }
  /// The smallest range of addresses that covers every such write.
  [[nodiscard]] std::pair<u64, u64> written_text() const;

 private:
  void note_text_write(u64 address, u64 size);

  struct Release {
    u64 size;
    void operator()(std::byte* bytes) const;
  };
  std::unique_ptr<std::byte, Release> bytes_;
  u64 base_;
  u64 size_;
  u64 text_end_ = 0;
  unsigned flip_;
  std::atomic<u64> version_ = 0;
  mutable std::mutex mutex_;
  std::pair<u64, u64> written_;
};

}  // namespace synth::machine

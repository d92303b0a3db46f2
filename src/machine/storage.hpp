// The owned storage that code runs from.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>

#include "machine/cursor.hpp"

namespace synth::machine {

/// Zeroed memory that starts with the text of a program: the PPE's low region, or a local store.
class Storage {
 public:
  Storage(u64 base, u64 size, u64 text_size, unsigned flip);

  [[nodiscard]] u64 base() const { return base_; }
  [[nodiscard]] u64 size() const { return size_; }
  [[nodiscard]] bool contains(u64 address) const { return address - base_ < size_; }
  [[nodiscard]] u64 text_end() const { return text_end_; }
  [[nodiscard]] std::byte* data() const { return data_; }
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
  std::byte* data_;  // the first cache line in those
  u64 base_;
  u64 size_;
  u64 text_end_ = 0;
  unsigned flip_;
  std::atomic<u64> version_ = 0;
  mutable std::mutex mutex_;
  std::pair<u64, u64> written_;
};

}  // namespace synth::machine

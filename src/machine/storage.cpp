#include "machine/storage.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include "synth/isa/spu.hpp"

namespace synth::machine {
namespace {

/// The allocator would give these back to the system, and each run would fault them in again.
std::array<std::atomic<std::byte*>, 16> spare_local_stores;

constexpr u64 alignment = 64;

std::byte* zeroed(u64 size) {
  for (std::size_t i = 0; size == spu::local_store_size && i < spare_local_stores.size(); ++i) {
    if (std::byte* spare = spare_local_stores[i].exchange(nullptr))
      return static_cast<std::byte*>(std::memset(spare, 0, size + alignment));
  }
  // calloc leaves the pages of a large stack untouched until they are used.
  return static_cast<std::byte*>(std::calloc(size + alignment, 1));
}

}  // namespace

void Storage::Release::operator()(std::byte* bytes) const {
  for (std::size_t i = 0;
       size == spu::local_store_size && i < spare_local_stores.size() && bytes != nullptr; ++i)
    bytes = spare_local_stores[i].exchange(bytes);
  std::free(bytes);
}

Storage::Storage(u64 base, u64 size, u64 text_size, unsigned flip)
    : bytes_(zeroed(size), {size}),
      data_(bytes_.get() + -reinterpret_cast<std::uintptr_t>(bytes_.get()) % alignment),
      base_(base),
      size_(size),
      flip_(flip) {
  if (!bytes_) throw std::bad_alloc();
  reset_text(text_size);
}

void Storage::reset_text(u64 text_size) {
  text_end_ = base_ + ((text_size + 15) & ~u64{15});
  version_.store(0, std::memory_order_relaxed);
  written_ = {~u64{0}, 0};
}

u32 Storage::word(u64 address) const {
  u32 value = 0;
  std::memcpy(&value, data() + ((address - base_) ^ (flip_ & 4)), 4);
  return value;
}

void Storage::load(u64 address, std::span<const u32> words) {
  auto* source = reinterpret_cast<std::byte*>(const_cast<u32*>(words.data()));
  copy(at(address), {source, 0, 3}, words.size_bytes());
}

void Storage::note_text_write(u64 address, u64 size) {
  const std::lock_guard lock(mutex_);
  written_.first = std::min(written_.first, address);
  written_.second = std::max(written_.second, std::min(address + size, text_end_));
  version_.fetch_add(1, std::memory_order_release);
}

std::pair<u64, u64> Storage::written_text() const {
  const std::lock_guard lock(mutex_);
  return written_;
}

}  // namespace synth::machine

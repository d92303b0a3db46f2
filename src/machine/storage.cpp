#include "machine/storage.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include "synth/isa/spu.hpp"

namespace synth::machine {
namespace {

/// Moves byte b of each doubleword to b ^ Flip.
template <unsigned Flip>
void copy_flipped(std::byte* to, const std::byte* from, u64 size) {
  for (u64 at = 0; at < size; at += 8) {
    u64 x = 0;
    std::memcpy(&x, from + at, 8);
    if ((Flip & 1) != 0) x = (x & 0x00FF00FF00FF00FF) << 8 | ((x >> 8) & 0x00FF00FF00FF00FF);
    if ((Flip & 2) != 0) x = (x & 0x0000FFFF0000FFFF) << 16 | ((x >> 16) & 0x0000FFFF0000FFFF);
    if ((Flip & 4) != 0) x = std::rotl(x, 32);
    std::memcpy(to + at, &x, 8);
  }
}

void copy_plain(std::byte* to, const std::byte* from, u64 size) { std::memmove(to, from, size); }

/// The allocator would give these back to the system, and each run would fault them in again.
std::array<std::atomic<std::byte*>, 16> spare_local_stores;

std::byte* zeroed(u64 size) {
  for (std::size_t i = 0; size == spu::local_store_size && i < spare_local_stores.size(); ++i) {
    if (std::byte* spare = spare_local_stores[i].exchange(nullptr))
      return static_cast<std::byte*>(std::memset(spare, 0, size));
  }
  // calloc leaves the pages of a large stack untouched until they are used.
  return static_cast<std::byte*>(std::calloc(std::max<u64>(size, 1), 1));
}

}  // namespace

void copy(Cursor to, Cursor from, u64 size) {
  constexpr std::array copiers{copy_plain,      copy_flipped<1>, copy_flipped<2>, copy_flipped<3>,
                               copy_flipped<4>, copy_flipped<5>, copy_flipped<6>, copy_flipped<7>};
  const u64 whole = (to.offset | from.offset) % 8 == 0 ? size & ~u64{7} : 0;
  if (whole != 0) copiers[to.flip ^ from.flip](to.base + to.offset, from.base + from.offset, whole);
  for (u64 at = whole; at < size; ++at) {
    to.base[(to.offset + at) ^ to.flip] = from.base[(from.offset + at) ^ from.flip];
  }
}

void Storage::Release::operator()(std::byte* bytes) const {
  for (std::size_t i = 0;
       size == spu::local_store_size && i < spare_local_stores.size() && bytes != nullptr; ++i)
    bytes = spare_local_stores[i].exchange(bytes);
  std::free(bytes);
}

Storage::Storage(u64 base, u64 size, u64 text_size, unsigned flip)
    : bytes_(zeroed(size), {size}), base_(base), size_(size), flip_(flip) {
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

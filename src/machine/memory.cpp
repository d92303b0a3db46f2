#include "machine/memory.hpp"

#include <fmt/core.h>

#include "machine/trap.hpp"
#include "synth/support/error.hpp"

namespace synth::machine {
namespace {

constexpr unsigned low_flip = 7;  // any aligned scalar is then one host access

std::string_view action_name(Memory::Access access, bool write) {
  if (access == Memory::Access::dma) return write ? "DMA put" : "DMA get";
  return write ? "store" : "load";
}

Window make_window(u64 begin, std::byte* host, u64 size, unsigned flip) {
  Window window{V128::bytes([&](int b) { return b ^ flip; }), begin, host};
  for (int log_size = 0; log_size < 4 && (1U << log_size) <= flip + 1; ++log_size) {
    window.count[log_size] = size >> log_size;
    window.flip[log_size] = flip + 1 - (1U << log_size);
  }
  window.count[4] = size >> 4;
  return window;
}

}  // namespace

Memory::Memory(u64 base, u64 size, u64 text_size) : low_(base, size, text_size, low_flip) {
  constexpr std::size_t usual = 6;
  regions_.reserve(usual);
  windows_.reserve(2 * usual + 2);
  windows_.resize(2);
  add({"", base, low_.data(), size, low_flip, true}, low_.text_end() - base);
}

u64 Memory::map(std::string_view name, std::byte* host, u64 size, unsigned element, bool writable) {
  if (size >= u64{1} << (region_shift - 1)) {
    throw ValueError(fmt::format("array '{}' has {} bytes; the limit is 512 GiB", name, size));
  }
  const u64 base = region_count() << region_shift;
  add({name, base, host, size, element - 1, writable}, writable ? 0 : size);
  return base;
}

void Memory::add(const Region& region, u64 first_writable) {
  regions_.push_back(region);
  windows_.insert(windows_.end() - 2,
                  {make_window(region.base, region.host, region.size, region.flip),
                   make_window(region.base + first_writable, region.host + first_writable,
                               region.size - first_writable, region.flip)});
}

const Memory::Region& Memory::find(u64 address, u64 size, bool padded,
                                   std::string_view action) const {
  // An address just below an array is reported against that array.
  const u64 index = (address + (u64{1} << (region_shift - 1))) >> region_shift;
  if (index < region_count()) {
    const Region& region = regions_[index];
    const u64 limit = padded ? (region.size + line_size - 1) & ~(line_size - 1) : region.size;
    const u64 offset = address - region.base;
    if (offset <= limit && size <= limit - offset) return region;
    if (index != 0) {
      throw Trap(fmt::format("{} of {} bytes at offset {} is outside array '{}' of {} bytes",
                             action, size, static_cast<s64>(offset), region.name, region.size));
    }
  }
  throw Trap(fmt::format("{} of {} bytes at unmapped address 0x{:x}", action, size, address));
}

void Memory::read(u64 address, Cursor to, u64 size, Access access) const {
  const Region& region = find(address, size, access != Access::scalar, action_name(access, false));
  const u64 backed = region.backed(address, size);
  copy(to, region.at(address), backed);
  for (u64 at = backed; at < size; ++at) to.base[(to.offset + at) ^ to.flip] = std::byte{0};
}

void Memory::write(u64 address, Cursor from, u64 size, Access access) {
  const std::string_view action = action_name(access, true);
  const Region& region = find(address, size, access == Access::quadword, action);
  if (!region.writable) {
    throw Trap(fmt::format("{} of {} bytes at offset {} of array '{}', which is read-only", action,
                           size, address - region.base, region.name));
  }
  const u64 backed = region.backed(address, size);
  for (u64 at = backed; at < size; ++at) {
    // Only zeros may land on the padding; anything else gets the error for the exact size.
    if (from.base[(from.offset + at) ^ from.flip] != std::byte{0})
      find(address, size, false, action);
  }
  copy(region.at(address), from, backed);
  low_.note_write(address, size);
}

}  // namespace synth::machine

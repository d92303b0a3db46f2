#include "machine/memory.hpp"

#include <fmt/core.h>

#include "machine/trap.hpp"
#include "support/plural.hpp"
#include "synth/support/error.hpp"

namespace synth::machine {
namespace {

std::string_view action_name(Memory::Access access, bool write) {
  if (access == Memory::Access::dma) return write ? "DMA put" : "DMA get";
  return write ? "store" : "load";
}

void fill(Window& window, u64 begin, std::byte* host, u64 size, unsigned flip) {
  const V128 unchanged = V128::of(0x03020100, 0x07060504, 0x0B0A0908, 0x0F0E0D0C);
  const u32 flips = (flip ^ 3) * 0x01010101;
  window.shuffle = unchanged ^ V128::of(flips, flips, flips, flips);
  window.begin = begin;
  window.host = host;
  window.origin = reinterpret_cast<u64>(host) - begin;
  for (int log_size = 0; log_size < 4; ++log_size) {
    const bool fits = (1U << log_size) <= flip + 1;
    window.count[log_size] = fits ? size >> log_size : 0;
    if (log_size == 3) break;
    window.flip[log_size] = fits ? flip + 1 - (1U << log_size) : 0;
    window.unflipped_count[log_size] = window.flip[log_size] == 0 ? window.count[log_size] : 0;
  }
  window.count[4] = size >> 4;
}

}  // namespace

Memory::Memory(u64 base, u64 size, u64 text_size) : low_(base, size, text_size, low_flip) {
  constexpr std::size_t usual = 4;
  regions_.reserve(usual);
  windows_.reserve(2 * usual);
  set(0, {"", base, low_.data(), size, low_flip, Use::writable}, low_.text_end() - base);
}

u64 Memory::map(std::string_view name, std::byte* host, u64 size, unsigned element, Use use) {
  if (size >= u64{1} << (region_shift - 1)) {
    throw ValueError(fmt::format("array '{}' has {} bytes; the limit is 512 GiB", name, size));
  }
  u64 index = 1;
  while (index < region_count() && !regions_[index].name.empty()) ++index;
  const u64 base = index << region_shift;
  set(index, {name, base, host, size, element - 1, use}, use == Use::read_only ? size : 0);
  return base;
}

void Memory::unmap(u64 address) { set(address >> region_shift, {}, 0); }

void Memory::attach(Storage& local_store, Device& problem_state) {
  const u64 base = local_store_of(spus_.size());
  spus_.push_back(
      {{"", base, local_store.data(), local_store.size(), local_store.at(0).flip, Use::writable},
       &local_store,
       &problem_state});
}

void Memory::set(std::size_t index, const Region& region, u64 first_writable) {
  if (index == regions_.size()) {
    regions_.emplace_back();
    region_mask_ = std::bit_ceil(regions_.size()) - 1;
    windows_.resize(2 * (region_mask_ + 1));
  }
  regions_[index] = region;
  fill(windows_[2 * index], region.base, region.host, region.size, region.flip);
  fill(windows_[2 * index + 1], region.base + first_writable, region.host + first_writable,
       region.size - first_writable, region.flip);
}

const Memory::AttachedSpu* Memory::spu_at(u64 address) const {
  const u64 number = spu_number_at(address);
  return number < spus_.size() ? &spus_[number] : nullptr;
}

const Memory::Region& Memory::find(u64 address, u64 size, bool padded,
                                   std::string_view action) const {
  // An address just below an array is reported against that array.
  const u64 index = (address + (u64{1} << (region_shift - 1))) >> region_shift;
  const AttachedSpu* spu = spu_at(address);
  if (index < region_count()) {
    const Region& region = spu != nullptr ? spu->region : regions_[index];
    const u64 limit = padded ? (region.size + line_size - 1) & ~(line_size - 1) : region.size;
    const u64 offset = address - region.base;
    if (offset <= limit && size <= limit - offset && (index == 0 || !region.name.empty()))
      return region;
    if (!region.name.empty()) {
      throw Trap(fmt::format("{} of {} at offset {} is outside array '{}' of {}", action,
                             plural(size, "byte"), static_cast<s64>(offset), region.name,
                             plural(region.size, "byte")));
    }
  }
  std::string reason;
  if (const u64 number = spu_number_at(address); number < spu::max_spus) {
    reason = (spu != nullptr ? ": that leaves the local store of SPU " : ": this run has no SPU ") +
             std::to_string(number);
  }
  throw Trap(fmt::format("{} of {} at unmapped address 0x{:x}{}", action, plural(size, "byte"),
                         address, reason));
}

std::pair<Device*, u32> Memory::find_register(u64 address, u64 size,
                                              std::string_view action) const {
  const auto offset = static_cast<u32>(address % spu::spu_spacing - spu::local_store_size);
  if ((size != 4 || offset % 4 != 0) && (size != 8 || offset != spu::PS_MULTISOURCE_SYNC)) {
    throw Trap(
        fmt::format("{} of {} at problem-state offset 0x{:x}: a register takes one "
                    "aligned word",
                    action, plural(size, "byte"), offset));
  }
  return {spu_at(address)->problem_state, offset};
}

Memory::Place Memory::place_to_read(u64 address, u64 size, Access access) const {
  return find(address, size, access != Access::scalar, action_name(access, false))
      .at(address, size);
}

Memory::Place Memory::place_to_write(u64 address, Cursor from, u64 size, Access access) const {
  const std::string_view action = action_name(access, true);
  const Region& region = find(address, size, access == Access::quadword, action);
  if (region.use == Use::read_only) {
    throw Trap(fmt::format("{} of {} at offset {} of array '{}', which is read-only", action,
                           plural(size, "byte"), address - region.base, region.name));
  }
  const Place place = region.at(address, size);
  for (u64 at = place.backed; at < size; ++at) {
    // Only zeros may land on the padding; anything else gets the error for the exact size.
    if (from.base[(from.offset + at) ^ from.flip] != std::byte{0})
      static_cast<void>(find(address, size, false, action));
  }
  return place;
}

void Memory::note_write(u64 address, u64 size) {
  if (const AttachedSpu* spu = spu_at(address))
    return spu->local_store->note_write(address - spu->region.base, size);
  low_.note_write(address, size);
}

void Memory::read(u64 address, Cursor to, u64 size, Access access) const {
  if (is_problem_state(address) && spu_at(address) != nullptr) {
    const auto [device, offset] = find_register(address, size, action_name(access, false));
    u64 value = device->read(offset);
    return copy(to, cursor_at(value, size), size);
  }
  const Place place = place_to_read(address, size, access);
  copy(to, place.at, place.backed);
  for (u64 at = place.backed; at < size; ++at) to.base[(to.offset + at) ^ to.flip] = std::byte{0};
}

void Memory::write(u64 address, Cursor from, u64 size, Access access) {
  if (is_problem_state(address) && spu_at(address) != nullptr) {
    const auto [device, offset] = find_register(address, size, action_name(access, true));
    u64 value = 0;
    copy(cursor_at(value, size), from, size);
    return device->write(offset, static_cast<u32>(value));
  }
  const Place place = place_to_write(address, from, size, access);
  copy(place.at, from, place.backed);
  note_write(address, size);
}

}  // namespace synth::machine

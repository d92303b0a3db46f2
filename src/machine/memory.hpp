// Main storage: a low region for code and stacks, the user's arrays mapped in place, and the local
// store and problem state of each SPU.
#pragma once

#include <cstring>
#include <string_view>
#include <vector>

#include "machine/storage.hpp"
#include "synth/isa/spu.hpp"

namespace synth::machine {

/// The part of a region that can be read (or written) by a plain host access. The JIT reads these.
struct alignas(16) Window {
  V128 shuffle;  // host byte order to register order, and back
  u64 begin = 0;
  std::byte* host = nullptr;
  std::array<u64, 5> count{};            // by log2 of the size: how many aligned accesses fit
  std::array<u64, 3> flip{};             // likewise: what to xor into the offset
  std::array<u64, 3> unflipped_count{};  // 0 where there is a flip
  u64 origin = 0;                        // of the low region: the host address of guest address 0
};
static_assert(sizeof(Window) == 128);

/// Host addresses. They tell places apart across runs too.
struct Span {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  static Span of(Cursor at, u64 size) {
    const auto begin = reinterpret_cast<std::uintptr_t>(at.base) + at.offset;
    return {begin, begin + size};
  }
  bool operator==(const Span&) const = default;
  [[nodiscard]] u64 size() const { return end - begin; }
  [[nodiscard]] bool overlaps(Span other) const {
    return std::max(begin, other.begin) < std::min(end, other.end);
  }
};

/// 32-bit registers in main storage, which any thread may use.
class Device {
 public:
  virtual ~Device() = default;
  virtual u32 read(u32 offset) = 0;
  virtual void write(u32 offset, u32 value) = 0;
};

class Memory {
 public:
  /// The address bits from here up pick the region.
  static constexpr int region_shift = 40;
  static constexpr u64 line_size = 128;
  static constexpr unsigned low_flip = 7;  // any aligned scalar is then one host access
  /// The sizes of arrays that the host's own and its shared caches are taken to hold.
  static constexpr u64 largest_near = 1 << 20, largest_cached = 24 << 20;

  enum class Access : u8 {
    scalar,
    quadword,  // may cover the padding of the last line
    dma,       // a get may
  };

  enum class Use : u8 {
    read_only,
    writable,
    meeting,  // only the run's own barriers use it, so a core that reads it again is waiting
  };

  /// Where the bytes of an access are. Padding may follow the `backed` ones.
  struct Place {
    Cursor at;
    u64 backed;
    Use use;

    [[nodiscard]] Span span() const { return Span::of(at, backed); }
  };

  /// The low region. Its size is a multiple of the line size.
  Memory(u64 base, u64 size, u64 text_size);

  // No core may run during these four, and each must read the map again afterwards.

  /// Maps host memory of `element`-byte little-endian items, and returns its guest address.
  /// `name` is not empty, and outlives the mapping.
  u64 map(std::string_view name, std::byte* host, u64 size, unsigned element, Use use);
  /// Of the region that holds the address.
  void unmap(u64 address);
  /// Points the array at `address` to other host memory of the same size.
  void move(u64 address, std::byte* host) {
    const u64 index = address >> region_shift;
    regions_[index].host = windows_[2 * index].host = host;
    windows_[2 * index + 1].host = host + (windows_[2 * index + 1].begin - address);
  }
  /// Maps the next SPU.
  void attach(Storage& local_store, Device& problem_state);

  [[nodiscard]] static u64 local_store_of(u64 number) {
    return spu::first_local_store + number * spu::spu_spacing;
  }
  /// The SPU whose local store or problem state is there. Elsewhere it is more than any SPU's.
  [[nodiscard]] static u64 spu_number_at(u64 address) {
    return (address - spu::first_local_store) / spu::spu_spacing;
  }
  [[nodiscard]] static bool is_problem_state(u64 address) {
    return spu_number_at(address) < spu::max_spus &&
           address % spu::spu_spacing >= spu::local_store_size;
  }

  [[nodiscard]] Storage& low() { return low_; }
  [[nodiscard]] const Storage& low() const { return low_; }
  [[nodiscard]] u64 region_count() const { return regions_.size(); }
  /// A read and a write window for each region, and empty pairs up to a power of two.
  [[nodiscard]] const Window* windows() const { return windows_.data(); }
  /// Takes a region's number modulo that. The window of another region has no room for it.
  [[nodiscard]] u64 region_mask() const { return region_mask_; }

  /// The host address of an access that needs no conversion but a window's shuffle, or null.
  template <std::size_t Size>
  [[nodiscard]] std::byte* direct(const Window& window, u64 address) const {
    constexpr int log_size = std::countr_zero(Size);
    const u64 offset = address - window.begin;
    if (std::rotr(offset, log_size) >= window.count[log_size]) return nullptr;
    if constexpr (log_size < 3) return window.host + (offset ^ window.flip[log_size]);
    return window.host + offset;
  }
  [[nodiscard]] const Window& window(u64 address, bool write) const {
    return windows_[2 * ((address >> region_shift) & region_mask_) + (write ? 1 : 0)];
  }

  /// Any access. One that is not allowed throws a Trap and changes nothing.
  void read(u64 address, Cursor to, u64 size, Access access) const;
  void write(u64 address, Cursor from, u64 size, Access access);

  /// The same checks without the access, for anything but problem state.
  [[nodiscard]] Place place_to_read(u64 address, u64 size, Access access) const;
  [[nodiscard]] Place place_to_write(u64 address, Cursor from, u64 size, Access access) const;
  /// Call after writing to a place.
  void note_write(u64 address, u64 size);

 private:
  struct Region {
    std::string_view name;  // empty for all but arrays
    u64 base;
    std::byte* host;
    u64 size;
    unsigned flip;
    Use use;

    [[nodiscard]] Place at(u64 address, u64 count) const {
      return {{host, address - base, flip},
              std::min(count, size - std::min(size, address - base)),
              use};
    }
  };
  struct AttachedSpu {
    Region region;
    Storage* local_store;
    Device* problem_state;
  };

  void set(std::size_t index, const Region& region, u64 first_writable);
  [[nodiscard]] const AttachedSpu* spu_at(u64 address) const;
  [[nodiscard]] const Region& find(u64 address, u64 size, bool padded,
                                   std::string_view action) const;
  /// The device and the offset in it.
  [[nodiscard]] std::pair<Device*, u32> find_register(u64 address, u64 size,
                                                      std::string_view action) const;

  Storage low_;
  std::vector<Region> regions_;
  std::vector<Window> windows_;
  u64 region_mask_ = 0;
  std::vector<AttachedSpu> spus_;
};

}  // namespace synth::machine

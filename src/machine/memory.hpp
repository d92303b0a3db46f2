// Main storage: a low region for code and stacks, and the user's arrays mapped in place.
#pragma once

#include <cstring>
#include <string_view>
#include <vector>

#include "machine/storage.hpp"

namespace synth::machine {

/// The part of a region that can be read (or written) by a plain host access. The JIT reads these.
struct alignas(16) Window {
  V128 shuffle;  // host byte order to register order, and back
  u64 begin = 0;
  std::byte* host = nullptr;
  std::array<u64, 5> count{};  // by log2 of the size: how many aligned accesses fit
  std::array<u64, 5> flip{};   // by log2 of the size: what to xor into the offset
  std::array<u64, 2> unused{};
};
static_assert(sizeof(Window) == 128);

class Memory {
 public:
  /// The address bits from here up pick the region.
  static constexpr int region_shift = 40;
  static constexpr u64 line_size = 128;

  enum class Access : u8 {
    scalar,
    quadword,  // may cover the padding of the last line
    dma,       // a get may
  };

  /// The low region. Its size is a multiple of the line size.
  Memory(u64 base, u64 size, u64 text_size);

  /// Maps host memory of `element`-byte little-endian items, and returns its guest address.
  /// All regions are mapped before any core is made. `name` must outlive the map.
  u64 map(std::string_view name, std::byte* host, u64 size, unsigned element, bool writable);

  [[nodiscard]] Storage& low() { return low_; }
  [[nodiscard]] u64 region_count() const { return regions_.size(); }
  /// A read and a write window for each region, then an empty pair.
  [[nodiscard]] const Window* windows() const { return windows_.data(); }

  /// The host address of an access that needs no conversion but a window's shuffle, or null.
  template <std::size_t Size>
  [[nodiscard]] std::byte* direct(const Window& window, u64 address) const {
    constexpr int log_size = std::countr_zero(Size);
    const u64 offset = address - window.begin;
    if (std::rotr(offset, log_size) >= window.count[log_size]) return nullptr;
    return window.host + (offset ^ window.flip[log_size]);
  }
  [[nodiscard]] const Window& window(u64 address, bool write) const {
    return windows_[2 * std::min(address >> region_shift, region_count()) + (write ? 1 : 0)];
  }

  /// Tells a mapped line apart from all others, across runs too.
  [[nodiscard]] std::uintptr_t host_line(u64 address) const {
    const Window& whole = window(address, false);
    return reinterpret_cast<std::uintptr_t>(whole.host) +
           ((address & ~(line_size - 1)) - whole.begin);
  }

  /// Any access. One that is not allowed throws a Trap and changes nothing.
  void read(u64 address, Cursor to, u64 size, Access access) const;
  void write(u64 address, Cursor from, u64 size, Access access);

 private:
  struct Region {
    std::string_view name;
    u64 base;
    std::byte* host;
    u64 size;
    unsigned flip;
    bool writable;

    [[nodiscard]] Cursor at(u64 address) const { return {host, address - base, flip}; }
    /// How many of these bytes have host memory behind them.
    [[nodiscard]] u64 backed(u64 address, u64 count) const {
      return std::min(count, size - std::min(size, address - base));
    }
  };

  void add(const Region& region, u64 first_writable);
  const Region& find(u64 address, u64 size, bool padded, std::string_view action) const;

  Storage low_;
  std::vector<Region> regions_;
  std::vector<Window> windows_;
};

}  // namespace synth::machine

// A core's claim on one 128-byte line, for load-and-reserve and store-conditional.
#pragma once

#include "machine/memory.hpp"

namespace synth::machine {

/// A conditional store or a DMA put by another core ends a reservation, also from another run on
/// the same array. A plain store is noticed only if it changes the reserved value.
class Reservation {
 public:
  Reservation() = default;
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation();

  /// `size` is 4 or 8.
  u64 load(Memory& memory, u64 address, unsigned size);
  /// Ends the reservation either way.
  bool store(Memory& memory, u64 address, u64 value, unsigned size);

  /// The same for the whole line that holds `address`. The load returns whether it differs from the
  /// last.
  bool load_line(Memory& memory, u64 address, Cursor to);
  bool store_line(Memory& memory, u64 address, Cursor from, bool conditional);

  /// Ends the reservations on the lines that a put has written.
  static void lose(const Memory& memory, u64 address, u64 size);

 private:
  using Line = std::array<std::byte, Memory::line_size>;

  void hold(const Memory& memory, u64 address, unsigned size);
  void release();
  static void release_all(std::uintptr_t first, std::uintptr_t last);

  // Guarded by the lock that all reservations share
  std::uintptr_t line_ = 0;  // its host address, while held
  u64 address_ = 0;
  u64 value_ = 0;
  unsigned size_ = 0;               // 0 until the first load
  std::unique_ptr<Line> contents_;  // of a line
};

}  // namespace synth::machine

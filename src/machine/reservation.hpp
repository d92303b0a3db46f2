// A core's claim on one 128-byte line, for load-and-reserve and store-conditional.
#pragma once

#include "machine/memory.hpp"

namespace synth::machine {

/// A conditional store or a DMA put ends the reservations on its line, also those of other runs on
/// the same array. A plain store is noticed only if it changes the reserved bytes.
class Reservation {
 public:
  struct Outcome {
    bool stored = false;
    bool ended_a_wait = false;
  };

  Reservation() = default;
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { clear(); }

  /// Reserves `size` bytes: a word, a doubleword or a whole line.
  void load(Memory& memory, u64 address, Cursor to, unsigned size);
  /// Ends the reservation either way.
  Outcome store_conditional(Memory& memory, u64 address, Cursor from, unsigned size);
  Outcome store_line(Memory& memory, u64 address, Cursor from);
  /// Loses the line, which may then be unmapped.
  void clear();
  /// The same, and forgets that it had one.
  void reset() {
    clear();
    take_loss();
  }

  [[nodiscard]] bool is_held() const { return held_; }
  [[nodiscard]] bool is_held_at(u64 address) const { return held_ && address == address_; }
  /// Whether it is held on this line, which is meeting memory.
  [[nodiscard]] bool is_meeting_at(u64 address) const {
    return is_held_at(address) && place_.use == Memory::Use::meeting;
  }
  /// True once for each reservation that another party has ended.
  bool take_loss();
  /// Whether the owner is blocked until then.
  void set_awaited(bool awaited) { awaited_.store(awaited, std::memory_order_relaxed); }

  // DMA transfers, which are atomic within a line. A put returns whether it ended a wait.
  static void get(const Memory& memory, u64 address, Cursor to, u64 size);
  static bool put(Memory& memory, u64 address, Cursor from, u64 size);
  /// If not, a long put needs no lock: a reservation that begins meanwhile sees its bytes change.
  static bool may_be_near(Span span);
  /// Call after a plain store, to end the others' reservations for certain.
  bool end_others(Span written) const;

 private:
  class Lock;
  using Line = std::array<std::byte, Memory::line_size>;

  [[nodiscard]] bool is_intact() const;
  void note_loss();

  // Other threads read `line_` while this is listed there, and set `lost_`.
  Span line_;
  std::atomic<bool> lost_ = false;
  std::atomic<bool> awaited_ = false;

  bool held_ = false;
  bool unreported_loss_ = false;
  u64 address_ = 0;
  Memory::Place place_{};
  Line contents_{};  // of the place, in host order
};

}  // namespace synth::machine

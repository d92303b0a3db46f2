// What others can change in a running SPU: mailboxes, signal registers, and the events they raise.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "machine/quadword.hpp"

namespace synth::machine {

enum class Mailbox : u8 { in, out, interrupt };

/// From the number that a user gives. Throws ValueError unless it is 1 or 2.
int signal_index(int number);

class Ports {
 public:
  // From any thread

  /// False if the box is full. With `overwrite`, the value then replaces the newest entry.
  bool push(Mailbox box, u32 value, bool overwrite = false);
  std::optional<u32> pop(Mailbox box);
  [[nodiscard]] unsigned count(Mailbox box) const;
  [[nodiscard]] unsigned room(Mailbox box) const { return depth(box) - count(box); }

  // `index` is 0 or 1.
  void write_signal(int index, u32 value);
  [[nodiscard]] std::optional<u32> signal(int index) const;
  /// Call before the SPU starts.
  void use_or_mode(int index) { or_mode_[index] = true; }

  // From the SPU

  u32 take_signal(int index);

  void raise(u32 events);
  void set_event_mask(u32 mask);
  void acknowledge(u32 events);
  [[nodiscard]] u32 event_mask() const { return mask_; }
  /// The count of the event status channel.
  [[nodiscard]] bool has_event() const { return has_event_; }
  u32 take_events();

 private:
  struct Entries {
    std::array<u32, 4> values{};
    std::atomic<unsigned> count = 0;
  };

  static unsigned depth(Mailbox box) { return box == Mailbox::in ? 4 : 1; }
  /// Call under the lock.
  void latch(u32 events);

  // All writes are under the lock, and what is atomic can be read without it.
  mutable std::mutex mutex_;
  std::array<Entries, 3> boxes_{};
  std::array<std::optional<u32>, 2> signals_{};
  std::array<bool, 2> or_mode_{};
  std::atomic<u32> pending_ = 0;
  u32 mask_ = 0;  // only the SPU writes it
  std::atomic<bool> has_event_ = false;
};

}  // namespace synth::machine

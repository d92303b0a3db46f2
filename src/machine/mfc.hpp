// An SPU's side of its memory flow controller: commands, tag groups and atomics.
#pragma once

#include <optional>
#include <utility>

#include "machine/command_queue.hpp"
#include "machine/ports.hpp"

namespace synth::machine {

/// Its functions throw a Trap for what the hardware would refuse.
class Mfc {
 public:
  Mfc(Core& spu, Storage& local_store, Ports& ports)
      : spu_(spu), local_store_(local_store), ports_(ports), queue_(spu, local_store, false) {}

  [[nodiscard]] const CommandQueue& queue() const { return queue_; }

  /// Whether the command would only read again a line that its run meets through.
  [[nodiscard]] bool would_spin(u32 opcode);
  /// With the parameters that the SPU has written. The queue must have room.
  void enqueue(u32 opcode, u64 pc);
  void resume_lists(u32 tag);
  /// Brings status and events up to date with the queue, and with the event mask.
  void settle();
  /// Lets one queued command go on. False if none can.
  bool step();
  /// As CommandQueue's.
  std::vector<CommandQueue::Plan> take_plans() { return queue_.take_plans(); }
  void drop_plans() { queue_.drop_plans(); }
  void complete(u64 number) {
    queue_.complete(number);
    settle();
  }
  /// Raises the event if the reservation has been lost.
  void look_at_reservation();
  /// Lets every command go on, since the SPU is about to stop.
  void finish();
  /// Call before anything that could tell another thread of a put.
  void fence() {
    if (std::exchange(is_streaming_, false)) finish_streaming();
  }
  /// Drops the commands and the status that a program has left behind.
  void reset();

  [[nodiscard]] u32 tag_mask() const { return static_cast<u32>(spu_.state[slot::tag_mask]); }
  void set_tag_mask(u32 mask);
  void request_tag_status(u32 update);
  [[nodiscard]] bool has_request() const { return request_.has_value(); }

  [[nodiscard]] bool has_tag_status() const { return spu_.state[slot::tag_status] != 0; }
  [[nodiscard]] bool has_stall_status() const { return stall_status_ != 0; }
  [[nodiscard]] bool has_atomic_status() const { return atomic_status_.has_value(); }
  u32 take_tag_status();
  u32 take_stall_status();
  u32 take_atomic_status();

 private:
  [[nodiscard]] u32 parameter(int channel) const {
    return static_cast<u32>(spu_.state[slot::mfc_parameter(channel)]);
  }
  [[nodiscard]] u64 address() const {
    return u64{parameter(spu::MFC_EAH)} << 32 | parameter(spu::MFC_EAL);
  }
  void run_atomic(u32 opcode, u64 pc);
  /// A legal get or put on an array, which nothing has to wait for. False for any other command.
  bool transfer_at_once(u32 opcode);

  Core& spu_;
  Storage& local_store_;
  Ports& ports_;
  CommandQueue queue_;
  u64 arrays_read_ = 0;  // a bit for each region
  bool was_full_ = false;
  bool is_streaming_ = false;
  std::optional<u32> request_;
  u64 tag_status_bound_ = 0;  // the status speaks of the commands with a lower number
  u32 stall_status_ = 0;
  std::optional<u32> atomic_status_;
};

}  // namespace synth::machine

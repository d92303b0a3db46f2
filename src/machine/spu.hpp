// One SPU: its local store and its channels.
#pragma once

#include <optional>

#include "machine/core.hpp"
#include "machine/decrementer.hpp"
#include "machine/mfc.hpp"
#include "machine/problem_state.hpp"

namespace synth::machine {

enum class ChannelUse : u8 { read, write, count };

class Spu final : public Core {
 public:
  /// libspe2's stop codes after which the SPU goes on.
  static constexpr u32 c99_callback = 0x2100, posix_callback = 0x2101;

  /// Becomes the next SPU in the memory's map.
  explicit Spu(Memory& memory);

  /// Makes way for a program whose text has this size. Registers, data and mail stay.
  void reset_program(u64 text_size);

  // For instructions

  /// Gives nothing if the access has to wait, and leaves the SPU blocked.
  std::optional<u32> use_channel(ChannelUse use, int channel, u32 value, u64 pc);
  void stop(u32 code);

  // For the executor
  void begin_slice();
  /// Call between instructions while interrupts are enabled.
  void take_interrupt();

  // For the cycle model
  [[nodiscard]] Mfc& mfc() { return mfc_; }
  [[nodiscard]] bool waits_at_meeting() const { return is_at_meeting_; }

  [[nodiscard]] Storage& code() override { return local_store; }
  [[nodiscard]] bool can_proceed() override;
  [[nodiscard]] std::string awaited() const override;
  [[nodiscard]] Hope hope() const override;
  [[nodiscard]] std::optional<u64> alarm() const override;
  void obey_run_control() override {
    problem_state.asks_for_stop() ? halt() : problem_state.obey_start();
  }
  void halt() override;
  void end(Trap::Cause cause) override;
  void publish_status() override;

  Storage local_store;
  Ports ports;
  ProblemState problem_state;
  u32 stop_code = 0;
  bool is_powerxcell = false;
  /// What a channel has thrown under translated code, which exceptions cannot pass.
  std::exception_ptr held_error;

 private:
  /// These two need a count above 0.
  u32 read_channel(int channel);
  void write_channel(int channel, u32 value, u64 pc);
  u32 poll_channel(int channel);
  [[nodiscard]] u32 count(int channel) const;

  void block(int channel);
  /// Raises the events that nobody announces.
  void collect_events();
  [[nodiscard]] bool interrupt_is_due() const {
    return state[slot::interrupts_enabled] != 0 && ports.has_event();
  }
  /// The events that would end the wait.
  [[nodiscard]] u32 awaited_events() const;

  Mfc mfc_;
  Decrementer decrementer_{*this};
  int blocked_on_ = 0;
  bool is_at_meeting_ = false;  // and not waiting for room in the queue
};

}  // namespace synth::machine

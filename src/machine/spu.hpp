// One SPU: its local store and its channels.
#pragma once

#include <optional>

#include "machine/core.hpp"
#include "machine/mailbox.hpp"
#include "machine/mfc.hpp"

namespace synth::machine {

class Spu final : public Core {
 public:
  Spu(Memory& memory, u64 text_size);

  /// An access that has to wait does nothing, and leaves the SPU blocked.
  std::optional<u32> read_channel(int channel);
  void write_channel(int channel, u32 value);
  [[nodiscard]] u32 channel_count(int channel) const;

  void stop(u32 code) {
    stop_code = code;
    status = Status::stopped;
  }

  [[nodiscard]] Storage& code() override { return local_store; }
  [[nodiscard]] bool can_proceed() const override { return channel_count(blocked_on_) != 0; }
  [[nodiscard]] std::string awaited() const override;
  [[nodiscard]] bool awaits_host() const override;

  Storage local_store;
  Mailbox in_mbox{4};
  Mailbox out_mbox{1};
  u32 stop_code = 0;
  bool is_powerxcell = false;

 private:
  void block(int channel) {
    blocked_on_ = channel;
    status = Status::blocked;
  }

  Mfc mfc_;
  int blocked_on_ = 0;
};

}  // namespace synth::machine

// An SPU's memory flow controller: DMA commands and their tag groups.
#pragma once

#include <optional>

#include "machine/core.hpp"

namespace synth::machine {

/// A transfer completes as it is enqueued, which is one of the orders that the hardware allows.
class Mfc {
 public:
  static constexpr unsigned queue_depth = 16;

  struct Command {
    u32 local = 0;
    u32 address_high = 0;
    u32 address_low = 0;
    u32 size = 0;
    u32 tag = 0;
  };

  Mfc(Core& spu, Storage& local_store) : spu_(spu), local_store_(local_store) {}

  /// Runs `next`. Throws a Trap if the hardware would refuse it.
  void enqueue(u32 opcode);
  void request_tag_status(u32 update);

  Command next;  // as the SPU has written it so far
  u32 tag_mask = 0;
  std::optional<u32> tag_status;
  std::optional<u32> atomic_status;

 private:
  void run_atomic(u32 opcode, u32 local, u64 address);
  void transfer(bool put, u32 local, u64 address, u32 size);

  Core& spu_;
  Storage& local_store_;
};

}  // namespace synth::machine

// The registers through which others drive an SPU: proxy DMA, mail, signals and run control.
#pragma once

#include "machine/command_queue.hpp"
#include "machine/ports.hpp"

namespace synth::machine {

class ProblemState final : public Device {
 public:
  // Bits of the status register. Trap::Cause has the others.
  static constexpr u32 running = 1, stopped = 2, waiting = 8;

  ProblemState(Core& spu, Storage& local_store, Ports& ports)
      : spu_(spu), ports_(ports), proxy_(spu, local_store, true) {}

  u32 read(u32 offset) override;
  void write(u32 offset, u32 value) override;

  // For the SPU

  /// Sets the status register, and the next pc if the SPU no longer runs.
  void publish(u32 status);
  /// Starts the SPU if the run control asks for that. It must not be on a host thread.
  void obey_start();
  [[nodiscard]] bool asks_for_stop() const { return stops_; }

 private:
  // Call these under `proxy_mutex_`.
  u32 enqueue();
  u32 query_tags();

  void control(bool run);

  Core& spu_;
  Ports& ports_;

  std::mutex proxy_mutex_;
  CommandQueue proxy_;
  Command next_;
  bool has_opcode_ = false;
  u32 query_type_ = 0;
  u32 query_mask_ = 0;

  std::mutex control_mutex_;
  std::atomic<u32> status_ = running;
  u32 next_pc_ = 0;
  std::atomic<bool> starts_ = false;
  std::atomic<bool> stops_ = false;
};

}  // namespace synth::machine

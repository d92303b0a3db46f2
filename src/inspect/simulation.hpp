// A run on the cycle model. Whichever worker is furthest behind goes next, and channels and DMA are
// used strictly in the order of time, so the same run always takes the same cycles.
#pragma once

#include <deque>

#include "inspect/ledger.hpp"
#include "inspect/timeline.hpp"
#include "runtime/machine.hpp"
#include "timing/bus.hpp"

namespace synth::inspect {

struct Worker {
  Worker(runtime::Task& task, std::size_t index, Model model);

  [[nodiscard]] timing::Issue& pipeline() { return ppe ? static_cast<timing::Issue&>(*ppe) : spu; }
  [[nodiscard]] Cycle now() const { return ppe ? ppe->now() : spu.now(); }
  [[nodiscard]] std::string name() const;

  runtime::Task& task;
  machine::Core& core;
  const std::size_t index;
  Ledger ledger;
  timing::SpuPipeline spu;
  std::unique_ptr<timing::PpePipeline> ppe;
  Cycle due = 0;  // when it next has something to do
  Site* blocked_at = nullptr;
  Cause waits_for{};
  bool is_asleep = false;
  Cycle atomic_done = 0;
  Causes idle;
  u64 bytes_got = 0;
  u64 bytes_put = 0;
};

/// Sees each instruction.
class Observer {
 public:
  virtual ~Observer() = default;
  /// May be asked more than once about the same one.
  virtual bool pauses_before(const Worker& worker) = 0;
  virtual void has_run(const Worker& worker, const Site& site) = 0;
};

class Simulation {
 public:
  enum class End : u8 { finished, stuck, paused };

  Simulation(std::shared_ptr<runtime::Machine> machine, runtime::Members members);

  /// Throws the Fault of a worker, and what the time-out or the machine's poll function does.
  End run(Timeout timeout, const Progress& progress, Observer* observer = nullptr);
  /// Runs the action as a time slice of the worker, and takes up the DMA commands that it gives.
  void run_slice(Worker& worker, const std::function<void()>& action);

  [[nodiscard]] runtime::Job& job() { return job_; }
  [[nodiscard]] Results results() const;

  std::deque<Worker> workers;
  Timeline timeline;

 private:
  End advance(runtime::Patience& patience);
  /// Others have nothing to do before the horizon.
  void run_spu(Worker& worker, Cycle horizon);
  void run_ppe(Worker& worker, Cycle horizon);
  /// Returns false if the instruction must wait for its turn.
  bool approach_channel(Worker& worker, Site& site, Cycle horizon);
  void advance_bus();
  void start_transfers(Worker& worker);
  /// For an SPU that has ended. If it is started again, so are they.
  void drop_transfers(Worker& worker);
  void wait_until(Worker& worker, Cycle cycle, Cause cause, Causes& account);
  void wake(Cycle now);

  std::shared_ptr<runtime::Machine> machine_;
  runtime::Job job_;
  std::vector<Worker*> spus_;
  timing::Bus bus_;
  Cycle now_ = 0;
  Observer* observer_ = nullptr;
  bool is_paused_ = false;
};

}  // namespace synth::inspect

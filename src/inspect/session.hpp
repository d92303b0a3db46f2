// A debugger's state: the simulation, and the reasons to pause it.
#pragma once

#include <set>

#include "inspect/simulation.hpp"
#include "synth/runtime/debugger.hpp"

namespace synth::inspect {

class Session final : private Observer {
 public:
  /// A register, or bytes of memory.
  using Watched = std::variant<RegisterValue, std::vector<u8>>;
  struct Point {
    std::string text;
    std::set<u64> addresses{};        // of a breakpoint
    std::function<Watched()> read{};  // of a watchpoint
    Watched value{};
  };
  struct Traced {
    Cycle cycle;
    u64 address;
    u32 word;
    const isa::Field* written;  // its first result
    V128 value;
  };
  struct History {
    std::deque<Traced> trace;
    machine::State before;                 // the last command
    u64 paused_at = machine::Core::never;  // in instructions
  };

  Session(std::shared_ptr<runtime::Machine> machine, runtime::Members members);

  Debugger::Stop resume(u64 steps);
  /// Marks no register as changed.
  void remember_registers();
  /// Of the selected worker, as it was then.
  [[nodiscard]] RegisterValue remembered(std::string_view name);
  /// Call after the user has changed something that may be watched.
  void refresh_watches();
  int add(Point point);

  [[nodiscard]] Worker& worker() { return simulation.workers[selected]; }
  [[nodiscard]] std::string where();
  /// Throws ValueError for a range that is not there.
  [[nodiscard]] static machine::Cursor locate(const Worker& worker, u64 address, u64 size);

  Simulation simulation;
  std::size_t selected = 0;
  std::map<int, Point> points;
  std::vector<History> histories;  // by worker

 private:
  bool pauses_before(const Worker& worker) override;
  void has_run(const Worker& worker, const Site& site) override;
  bool sees_change();

  int next_point_ = 1;
  u64 last_step_ = 0;
  std::size_t last_runner_ = 0;
  std::optional<Debugger::Stop> stop_;
  std::optional<Debugger::Stop> fault_;
};

}  // namespace synth::inspect

// The runs that are under way in this process. One that waits for a line of memory to change is
// not deadlocked while another could write to it.
#pragma once

#include <vector>

#include "machine/memory.hpp"

namespace synth::runtime {

class Presence {
 public:
  Presence() = default;
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;
  ~Presence() { leave(); }

  /// For a synchronous run, which is soon over: it counts as writing everywhere.
  void enter();
  /// For one that may last, or has got other arrays.
  void enter(std::vector<machine::Span> written);
  void leave();

  /// For a synchronous run.
  [[nodiscard]] static bool has_company(const std::vector<machine::Span>& arrays);

 private:
  enum class State : u8 { absent, brief, lasting };
  State state_ = State::absent;
};

}  // namespace synth::runtime

// What a kernel's raw instructions and pinned variables touch. Generated code keeps clear of it.
#pragma once

#include "isa/table.hpp"

namespace synth::kernel {

class RawUsage {
 public:
  RawUsage() { marked_[isa::mark::nothing] = true; }

  void add(const Instruction& instruction);
  void add(isa::Kind kind, int reg, bool written) {
    marked_[isa::mark::of(kind, reg, written)] = true;
  }
  /// Whether the instruction has no symbol and no branch, and adding it would change nothing.
  [[nodiscard]] bool covers(const Instruction& instruction) const {
    const auto& [row, a, b, c, d] = instruction.marks();
    return marked_[row] && marked_[a] && marked_[b] && marked_[c] && marked_[d];
  }

  [[nodiscard]] bool names(isa::Kind kind, int reg) const {
    return marked_[isa::mark::of(kind, reg, false)] || writes(kind, reg);
  }
  [[nodiscard]] bool writes(isa::Kind kind, int reg) const {
    return marked_[isa::mark::of(kind, reg, true)];
  }

  isa::Effects effects = 0;

 private:
  std::array<bool, isa::mark::count> marked_{};
};

}  // namespace synth::kernel

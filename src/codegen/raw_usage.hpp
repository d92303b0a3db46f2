// What a kernel's raw instructions and pinned variables touch. Generated code keeps clear of all of
// it.
#pragma once

#include "codegen/machine_code.hpp"
#include "isa/table.hpp"

namespace synth::codegen {

struct RawUsage {
  explicit RawUsage(const kernel::Tree& tree);

  [[nodiscard]] bool names(isa::Kind kind, int reg) const {
    return named[static_cast<int>(kind)][reg];
  }
  [[nodiscard]] bool writes(isa::Kind kind, int reg) const {
    return written[static_cast<int>(kind)][reg];
  }

  RegisterSet named{};
  RegisterSet written{};
  isa::Effects effects = 0;
};

}  // namespace synth::codegen

// Raw instructions, kept as machine words. Only those that a later stage must look into are kept
// whole.
#pragma once

#include <algorithm>
#include <span>

#include "object/lines.hpp"
#include "synth/isa/instruction.hpp"

namespace synth::kernel {

/// Adjacent raw instructions, as a range of RawWords.
struct Raw {
  int first;
  int count;
};

struct RawWords {
  /// One that has a symbol or may branch. Its word is a placeholder.
  struct Whole {
    int index;
    Instruction instruction;
  };

  [[nodiscard]] int size() const { return static_cast<int>(lines.size()); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::span<const Whole> whole_in(Raw run) const {
    const auto from = [&](int index) {
      return std::ranges::lower_bound(whole, index, {}, &Whole::index);
    };
    return {from(run.first), from(run.first + run.count)};
  }

  object::Lines lines;
  std::vector<Whole> whole;
};

}  // namespace synth::kernel

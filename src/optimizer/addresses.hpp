// What can be told of addresses by following a block's registers.
#pragma once

#include "optimizer/code.hpp"

namespace synth::optimizer {

/// A number of bytes beyond a value. The roots below 128 are the registers as the block begins.
struct Address {
  static constexpr int zero = -1;

  int root;
  int offset = 0;

  /// Whether two addresses this far apart can be in one quadword.
  static bool is_near(int distance) { return ((distance + 15) & (spu::local_store_size - 1)) < 31; }
};

class Addresses {
 public:
  Addresses();

  /// Takes the next instruction, and returns where it would load or store.
  Address follow(const Op& op);
  [[nodiscard]] Address operator[](int reg) const { return registers_[reg]; }

 private:
  std::array<Address, 128> registers_{};
  int next_root_ = 128;
};

/// For two accesses: whether it is known that they never meet.
inline bool are_apart(const Op& a, const Op& b) {
  return a.space != 0 && b.space != 0 && a.space != b.space;
}

}  // namespace synth::optimizer

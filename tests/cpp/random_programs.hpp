// Seeded programs drawn from every row of an instruction table, and awkward values to run them on.
#pragma once

#include <random>
#include <vector>

#include "isa/table.hpp"
#include "sandbox.hpp"

namespace synth::testing {

/// Often at the edge of what integers or floats can hold.
u32 awkward_word(std::mt19937_64& random);

class RandomProgram {
 public:
  RandomProgram(Isa isa, u64 seed);

  /// Gives the sandbox the same registers and memory each time.
  void prepare(Sandbox& sandbox) const;

  std::vector<u32> words;

 private:
  int below(int limit) { return static_cast<int>(random_() % static_cast<u64>(limit)); }
  void add(const Instruction& instruction) { words.push_back(instruction.word()); }
  s32 operand(const isa::Row& row, std::size_t index);
  void add_any(bool may_branch);
  void add_loop(int depth);
  void add_sequence(int depth);

  Isa isa_;
  u64 seed_;
  std::mt19937_64 random_;
  std::vector<const isa::Row*> rows_;
  int registers_;
};

}  // namespace synth::testing

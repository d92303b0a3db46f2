// One random loop of the kind that the JIT widens: streams that may alias or run off their arrays,
// arithmetic on them, totals, delays and short branches.
#pragma once

#include "random_programs.hpp"

namespace synth::testing {

class RandomLoop {
 public:
  RandomLoop(Isa isa, u64 seed);

  void prepare(Sandbox& sandbox) const;

  std::vector<u32> words;

 private:
  enum class Data : u8 { integers, singles, doubles, vectors, vector_floats };

  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  void add(const Instruction& instruction) { words.push_back(instruction.word()); }

  [[nodiscard]] bool suits(const isa::Row& row) const;
  int source();
  int target();
  void add_iteration();
  void add_access(int stream, bool store);
  void add_operation();
  void add_branch();
  void add_vector_break();
  void add_total(int total);
  void add_doubleword_total(int total, int term);
  void close_loop(std::ptrdiff_t top);

  Isa isa_;
  u64 seed_;
  bool plain_;  // long, not unrolled, and with evenly moving streams: likely to widen
  std::mt19937_64 random_;
  Data data_;
  std::array<int, 4> log_sizes_{};  // of each stream's elements
  int vector_step_ = 16;
  std::vector<int> defined_;
  std::vector<std::ptrdiff_t> breaks_;
  int unroll_ = 1;
  int copy_ = 0;
  std::vector<const isa::Row*> rows_;
};

}  // namespace synth::testing

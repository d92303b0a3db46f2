// Register allocation for any machine. Both the Cell code generator and the JIT describe their
// code as a Problem.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

namespace synth::regalloc {

struct Variable {
  int bank = 0;
  int fixed = -1;  // the register it must have, if any
  bool spillable = true;
};

struct Location {
  int reg = -1;
  int slot = -1;  // in the spill area, when there is no register

  bool operator==(const Location&) const = default;
};

struct Solution {
  std::vector<Location> locations;  // by variable
  int slots = 0;
  bool failed = false;  // a variable that cannot be spilled found no register
};

/// Code in layout order: blocks of steps. A step reads all its uses before it writes a result.
class Problem {
 public:
  int add_variable(Variable variable);

  /// Blocks are numbered in the order they begin. `weight` estimates how often one runs.
  int begin_block(float weight);
  void add_edge(int from, int to) { edges_.emplace_back(from, to); }

  /// What is live on return to a block must stay clear of the blocks `first` to `last`, which ran
  /// in the call.
  void add_call(int return_block, int first, int last) {
    calls_.emplace(return_block, std::pair(first, last));
  }

  void next_step() { position_ += 2; }
  /// `share` is the fraction of the block's runs in which the value is really read.
  void use(int variable, float share = 1);
  void define(int variable, float share = 1);
  /// Giving both variables one place would save a move here.
  void prefer_same(int first, int second);

  /// `banks[b]` lists the registers that bank b may hand out, best first.
  [[nodiscard]] Solution solve(std::span<const std::vector<int>> banks) const;

 private:
  friend class Solver;

  struct Block {
    int begin;
    float weight;
  };
  struct Mention {
    int variable;
    int position;  // even for a use, odd for a definition
    int block;
    float weight;
  };
  struct Move {
    int first;
    int second;
    float weight;
  };

  std::vector<Variable> variables_;
  std::vector<Block> blocks_;
  std::vector<std::pair<int, int>> edges_;
  std::multimap<int, std::pair<int, int>> calls_;
  std::vector<Mention> mentions_;
  std::vector<Move> moves_;
  int position_ = 0;
};

}  // namespace synth::regalloc

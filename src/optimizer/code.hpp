// SPU code in blocks that can be moved: the form that the optimiser's passes work on.
#pragma once

#include <bitset>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "synth/isa/spu.hpp"
#include "timing/spu_pipeline.hpp"

namespace synth::optimizer {

using Registers = std::bitset<128>;
/// The register that stands in for each.
using Renaming = std::map<int, int>;
inline constexpr int none = -1;

/// Removes the lowest register, of which there must be one.
inline int take(Registers& registers) {
  int reg = 0;
  while (!registers.test(reg)) ++reg;
  registers.reset(reg);
  return reg;
}

/// Bytes into the block with this label; without one, into the local store.
struct Place {
  int label = none;
  int offset = 0;
};

struct Op {
  const isa::Row* row = nullptr;  // null for a word that is no instruction
  std::array<std::int32_t, isa::max_operands> operands{};
  std::uint32_t other_bits = 0;
  int origin = 0;  // the word of the old program that it comes from, or serves
  /// What its last operand names, or the whole word if it has no row.
  std::optional<Place> target{};
  int hinted = none;  // the label of the block that a hint's branch ends
  /// Accesses in different spaces never meet. 0 may be any.
  std::uint8_t space = 0;
  bool pipelines = true;  // for the branch that closes a loop

  static Op of(std::uint32_t word, int origin);
  static Op of(const Instruction& instruction, int origin) {
    return of(instruction.word(), origin);
  }
  [[nodiscard]] std::uint32_t word() const;

  [[nodiscard]] bool is(const auto& mnemonic) const {
    return row == &isa::spu_rows[mnemonic.index];
  }
  [[nodiscard]] bool has(isa::Effects effects) const {
    return row != nullptr && (row->effects & effects) != 0;
  }
  [[nodiscard]] bool odd() const { return timing::is_odd(row->unit); }
  [[nodiscard]] int latency() const { return timing::spu_latency(row->unit); }
  [[nodiscard]] bool stalls() const { return row->unit == isa::Unit::even13; }
  /// The issue slots, two to a cycle, that it keeps from others.
  [[nodiscard]] int slots() const { return stalls() ? 2 + 2 * timing::double_stall : 1; }
  [[nodiscard]] bool is_padding() const { return latency() == 0; }
  [[nodiscard]] bool accesses() const { return has(isa::effect::loads | isa::effect::stores); }
  [[nodiscard]] bool halts() const { return has(isa::effect::ordered) && !odd(); }
  [[nodiscard]] bool stops() const { return is(spu::stop) || is(spu::stopd); }
  [[nodiscard]] bool branches() const { return has(isa::effect::branches); }
  [[nodiscard]] bool is_conditional() const {
    return branches() && row->arity == 2 && row->fields[0]->reads();
  }
  [[nodiscard]] bool calls() const { return branches() && written() != none; }
  /// Whether the next word can only be reached from elsewhere.
  [[nodiscard]] bool leaves() const { return branches() && !is_conditional() && !calls(); }

  /// The register, which is operand 0.
  [[nodiscard]] int written() const {
    return row != nullptr && row->arity > 0 && row->fields[0]->writes() ? operands[0] : none;
  }
  [[nodiscard]] bool modifies() const { return written() != none && row->fields[0]->reads(); }
  /// Calls `visit` with the index of each operand that is a register read.
  void each_read(auto visit) const {
    for (int i = 0; row != nullptr && i < row->arity; ++i) {
      if (row->fields[i]->reads()) visit(i);
    }
  }
  void rename_reads(const Renaming& names) {
    each_read([&](int i) {
      if (names.contains(operands[i])) operands[i] = names.at(operands[i]);
    });
  }
};

using Ops = std::vector<Op>;

struct Block {
  enum class Kind : std::uint8_t {
    free,
    ordered,  // its order is final, and it may still be padded
    fixed,    // nothing goes into it, or between it and another such
    data,
  };

  int label;
  Kind kind = Kind::free;
  Ops ops{};
  int old_address = 0;     // data keeps its alignment
  bool is_likely = false;  // that its branch is taken
  Registers live_in{};
  Registers live_out{};

  [[nodiscard]] bool is_open() const { return kind <= Kind::ordered; }
  /// Its last instruction, if that branches.
  [[nodiscard]] const Op* branch() const {
    return !ops.empty() && ops.back().branches() ? &ops.back() : nullptr;
  }
  /// The label that it branches to, or none.
  [[nodiscard]] int destination() const {
    return branch() != nullptr ? branch()->target.value_or(Place{}).label : none;
  }
};

struct Code {
  /// The last is what follows the text.
  std::vector<Block> blocks;
  int labels = 0;
  std::map<std::string, Place> symbols;

  Registers named;    // by any instruction of the old program
  Registers kept;     // must be right at a stop
  Registers scratch;  // may be taken wherever they are dead
  bool keeps_float_flags = true;
  /// Whether a subroutine runs from its entry to the next indirect branch, which is its return.
  bool has_plain_calls = false;

  Block new_block(Ops ops = {}) { return {labels++, Block::Kind::free, std::move(ops)}; }
  /// By label, or none.
  [[nodiscard]] std::vector<int> block_indices() const;
};

void find_liveness(Code& code);

/// Whether the two issue together, given an even address.
bool pairs(const Op& first, const Op& second);
inline bool leads_pair(const Ops& ops, std::size_t at) {
  return at + 1 < ops.size() && pairs(ops[at], ops[at + 1]);
}
/// The cycles that the instructions take in this order; with `repeated`, as a trip of a loop.
int estimate(const Ops& ops, bool repeated);

}  // namespace synth::optimizer

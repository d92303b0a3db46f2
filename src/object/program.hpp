// Finished machine code, and what a caller must know to run it. This is where synthesis ends.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "synth/isa/instruction.hpp"
#include "synth/support/dtype.hpp"
#include "synth/support/where.hpp"

namespace synth::object {

struct Parameter {
  std::string name;
  DType dtype;
  bool is_array = false;
  bool written = false;
  std::optional<ArrayView> bound{};
};

struct ResultType {
  DType dtype;
  int lanes;
};

struct Signature {
  /// Two parameters, by index.
  using Pair = std::pair<int, int>;

  std::vector<Parameter> parameters;
  bool takes_rank = false;
  /// Hand-written code, which takes any arguments in the ABI's registers.
  bool untyped = false;
  /// Raw instructions may write to any array that allows it.
  bool has_raw_code = false;

  std::optional<ResultType> result;
  /// Without a typed result: whether r3, or an SPU's normal stop code, is the result.
  bool returns_register = false;

  std::vector<Pair> equal_lengths;
  std::vector<Pair> disjoint;
  /// Iterations may run out of order, so a written array cannot partly overlap another.
  bool reorders = false;
  /// An array that every worker would write in full, or -1.
  int unshared_write = -1;

  /// The parameters' indices in the order they are passed: bound arrays come last.
  [[nodiscard]] std::vector<int> passing_order() const {
    std::vector<int> order;
    for (const bool bound : {false, true}) {
      for (int i = 0; i < static_cast<int>(parameters.size()); ++i) {
        if (parameters[i].bound.has_value() == bound) order.push_back(i);
      }
    }
    return order;
  }
};

struct Program {
  Isa isa;
  /// Position-independent on the PPE; loaded at 0 on an SPU. The entry is the first word.
  std::vector<std::uint32_t> words;
  /// For each word, the user's line.
  std::vector<Where> lines;
  /// How much stack the code needs, if that is known.
  std::optional<std::uint32_t> stack_size;
  Signature signature;
};

}  // namespace synth::object

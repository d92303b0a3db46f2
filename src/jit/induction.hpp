// Finds the values in a loop's body that change by a constant from one iteration to the next.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "jit/ir_machine.hpp"

namespace synth::jit {

class Inductions {
 public:
  /// A step holds only while `value`, which moves by `step`, stays in [low, low + size).
  struct Limit {
    Ref value;
    s64 step;
    u64 low;
    u64 size;
  };

  /// `body` has translated one iteration, with each changing register read from its slot.
  explicit Inductions(const IrMachine& body) : body_(body), f_(body.builder().function()) {}

  /// The constant that each iteration adds to the slot, or none. Vectors add words.
  [[nodiscard]] Ref increment(Slot slot) const;
  /// Whether it is an integer computation with the same result in each iteration.
  bool invariant(Ref ref);
  /// How far a scalar, or word 0 of a vector, moves in each iteration.
  std::optional<s64> step(Ref ref);
  [[nodiscard]] const std::vector<Limit>& limits() const { return limits_; }

 private:
  /// Whether each word, or a scalar, moves by multiples of `period`.
  bool keeps_low_bits(Ref ref, u64 period);
  std::optional<s64> find_step(Ref ref);
  std::optional<s64> scaled(const Instr& instr, s64 step);
  s64 limited(Ref value, s64 step, int bits, bool with_sign);

  const IrMachine& body_;
  const Function& f_;
  std::unordered_map<Ref, bool> invariant_;
  std::unordered_map<Ref, std::optional<s64>> steps_;
  std::vector<Limit> limits_;
};

}  // namespace synth::jit

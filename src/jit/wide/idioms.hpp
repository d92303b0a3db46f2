// Operations that guest code has to spell out in several instructions.
#pragma once

#include "jit/loop_body.hpp"

namespace synth::jit::wide {

/// An integer minimum or maximum, in either of its spellings.
struct Extreme {
  Op op;
  Lane lane;
  std::array<Ref, 2> operands;
  bool by_difference;  // which is right only for small operands

  static std::optional<Extreme> match(const LoopBody& body, Ref ref);
};

/// Matches the sign of a - b.
std::optional<std::array<Ref, 2>> sign_of_difference(const LoopBody& body, Ref ref);

/// Matches a sum of the guest's doublewords, made of words and their carries.
std::optional<std::array<Ref, 2>> doubleword_sum(const LoopBody& body, Ref ref);

/// A product of words, made of products of their halves. `rest` is added to its upper half.
struct WordProduct {
  std::array<Ref, 2> factors;
  Ref rest;

  static std::optional<WordProduct> match(const LoopBody& body, Ref ref);
};

/// The scalar that a guest_float converts to a double, or none.
Ref converted_integer(const LoopBody& body, Ref ref);
/// The same, if it then rounds that to a single.
Ref integer_as_single(const LoopBody& body, Ref ref);

}  // namespace synth::jit::wide

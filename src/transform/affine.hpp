// Values that are a linear function of one loop's index, with factors that the loop leaves alone.
#pragma once

#include <functional>

#include "kernel/node.hpp"

namespace synth::transform {

using namespace kernel;

class Affine {
 public:
  /// `copy_of` gives the new tree's value for an invariant one of `source`.
  Affine(const Tree& source, const Loop& loop, std::function<Node(ValueId)> copy_of)
      : source_(source), loop_(loop), copy_of_(std::move(copy_of)) {}

  /// For a value that the loop's body uses.
  [[nodiscard]] bool is_invariant(ValueId id) const { return source_[id].block < loop_.body; }
  /// Invariant values are affine too.
  [[nodiscard]] bool contains(ValueId id) const {
    int budget = 64;
    return contains(id, budget);
  }
  /// Whether the first and the last trip decide it for all.
  [[nodiscard]] bool contains(const Check& check) const {
    return contains(check.index) && is_invariant(check.extent);
  }

  /// The value when the index is `index`.
  [[nodiscard]] Node at(ValueId id, Node index) const;
  /// The address of an element of `size` bytes then.
  [[nodiscard]] Node address_at(ValueId array, ValueId subscript, int size, Node index) const {
    const Node start = at(array, index);
    return start + at(subscript, index).as(start.dtype()) * size;
  }
  [[nodiscard]] Node holds_at(const Check& check, Node index) const {
    return at(check.index, index).as_unsigned() < copy_of_(check.extent).as_unsigned();
  }
  /// How much a value grows as the index grows by 1, as the type of `one`.
  [[nodiscard]] Node slope(ValueId id, Node one) const;

 private:
  bool contains(ValueId id, int& budget) const;

  const Tree& source_;
  const Loop& loop_;
  std::function<Node(ValueId)> copy_of_;
};

}  // namespace synth::transform

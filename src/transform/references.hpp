// A loop's subscripts, and how each moves with the loop's index.
#pragma once

#include "transform/affine.hpp"
#include "transform/linear_sum.hpp"

namespace synth::transform {

struct Reference {
  const Statement* statement;
  ValueId address;
  ValueId index;
  ValueId value;  // loaded or stored
  Type type;
  Access access;
  bool is_store;
  bool is_conditional = false;
  bool may_be_outside = false;  // in the trips that pass it by
  /// Its address in bytes, without the loop's index.
  LinearSum rest{};
  /// In bytes for each 1 of the index, if that is a constant.
  std::optional<std::int64_t> slope{};

  /// Nothing unless the statement loads or stores an element.
  static std::optional<Reference> of(const Tree& tree, const Statement& statement);

  [[nodiscard]] int size() const { return size_of(type.dtype); }
  [[nodiscard]] bool is_contiguous() const { return slope == size() && !type.is_vector(); }
  [[nodiscard]] std::optional<std::int64_t> distance_from(const Reference& other) const {
    return rest.terms == other.rest.terms ? std::optional(rest.constant - other.rest.constant)
                                          : std::nullopt;
  }
  /// Its address in the new tree, for that index.
  [[nodiscard]] Node address_at(const Affine& affine, Node at) const {
    return affine.address_at(address, index, size(), at);
  }
  /// Such as "the load of 'a'".
  [[nodiscard]] std::string describe(const Facts& facts) const;
};

/// In order: those of the body and its branches, but not of inner loops.
std::vector<Reference> find_references(const Tree& tree, const Loop& loop);

}  // namespace synth::transform

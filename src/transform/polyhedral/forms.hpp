// Reads the values of a nest as linear forms and as constraints.
#pragma once

#include "transform/polyhedral/nest.hpp"

namespace synth::transform::polyhedral {

class Forms {
 public:
  /// What a value depends on, from the least to the most.
  enum class Source : std::uint8_t { outside, indices, constant_arrays, changes };

  Forms(const Tree& tree, std::span<const Statement* const> loops, Nest& nest);

  [[nodiscard]] Source source(ValueId id) const;
  [[nodiscard]] bool is_inside(BlockId block) const { return blocks_.contains(block); }
  [[nodiscard]] bool is_assigned(VariableId id) const { return assigned_.contains(id); }

  /// These add to the nest's parameters.
  std::optional<LinearSum> linear(ValueId id, int depth = 0);
  std::optional<std::string> constraint(ValueId condition, int depth = 0);
  /// For `index` >= `bound` + `gap`, or with `sign` -1, for `index` <= `bound` - `gap`.
  std::optional<std::string> beyond(ValueId index, int sign, ValueId bound, int gap, int depth = 0);

  /// The largest sum of factors in anything that is computed in 32 bits.
  [[nodiscard]] std::int64_t weight() const { return weight_; }

 private:
  void classify(const Statement& statement, const std::set<int>& written);
  std::optional<LinearSum> arithmetic(const Value& value, int depth);
  std::string weighed(const LinearSum& sum);

  const Tree& tree_;
  Nest& nest_;
  std::set<BlockId> blocks_;
  std::set<VariableId> assigned_;
  std::map<ValueId, Source> sources_;
  std::map<VariableId, ValueId> first_reads_;
  std::int64_t weight_ = 2;
  int budget_ = 100'000;  // a value may be reached along ever more paths
};

}  // namespace synth::transform::polyhedral

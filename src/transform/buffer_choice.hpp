// Which subscripts of main memory become streams. A buffer and the cache do not see each other's
// changes, so an array that the loop writes is in one of them alone.
#pragma once

#include <set>

#include "transform/references.hpp"

namespace synth::transform {

/// For a loop that chooses buffers, with all that is inside it or called from it.
class BufferChoice {
 public:
  struct Use {
    Reference reference;
    const Loop* loop;      // null in a subroutine or a while loop, or for an atomic
    std::string obstacle;  // empty if it is streamed

    [[nodiscard]] Space space() const { return reference.statement->space; }
  };

  BufferChoice(const Tree& tree, const Statement& whole, bool buffered);

  /// Adds the way of each subscript to the report.
  void explain(Facts& facts) const;
  /// Adds the pairs of arguments that must not be one array.
  void require_disjoint(object::Signature& signature) const;

  std::vector<Use> uses;

 private:
  [[nodiscard]] std::string obstacle_of(const Reference& own, const Loop& loop) const;
  void add_loop(const Loop& loop);
  void add_other(const Statement& statement);
  [[nodiscard]] bool encloses(const Loop& outer, const Loop& inner) const;
  void keep_together(const Use& store);
  /// Whether the result is the same if the two arrays are one.
  [[nodiscard]] bool may_be_identical(Space written, Space other) const;

  const Tree& tree_;
  const Loop* top_;
  const bool buffered_;
  std::set<const Statement*> seen_;
};

}  // namespace synth::transform

// Copies a Tree statement by statement. A pass overrides the cases it changes, and may copy a
// block any number of times.
#pragma once

#include "kernel/builder.hpp"

namespace synth::transform {

using namespace kernel;

class Rewriter {
 public:
  explicit Rewriter(const Tree& source);
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  virtual ~Rewriter() = default;

  Tree run();

 protected:
  /// Returns what stands for the value in the new tree.
  virtual ValueId define(const Value& value);
  virtual void assign(const Assign& assign);
  virtual void store(const Store& store);
  virtual void loop(const Loop& loop) { copy_loop(loop, (*this)[loop.begin], (*this)[loop.end]); }

  /// The copy of a value of the source.
  Node operator[](ValueId id);
  void replace(ValueId id, Node copy) { values_[id] = copy.id(); }
  /// Copies a block's statements to the current block.
  void copy(BlockId block);
  void copy_loop(Loop loop, Node begin, Node end);
  [[noreturn]] void fail(const std::string& message) const;

  const Tree& source;
  Builder b;

 private:
  void copy(const Raw& run);
  BlockId copy_nested(BlockId block);
  ValueId mapped(ValueId id) { return id == none ? none : (*this)[id].id(); }
  VariableId variable(VariableId id);

  std::vector<ValueId> values_;
  std::vector<VariableId> variables_;
  std::vector<int> labels_;
  std::size_t statements_ = 0;
};

}  // namespace synth::transform

// Copies a Tree statement by statement. A pass overrides the cases it changes, and may copy a
// block any number of times.
#pragma once

#include "kernel/node.hpp"
#include "transform/affine.hpp"

namespace synth::transform {

using namespace kernel;

class Rewriter {
 public:
  explicit Rewriter(const Tree& source) : Rewriter(source, source) {}
  Rewriter(const Tree& source, Facts facts);
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  virtual ~Rewriter() = default;

  Tree run();

 protected:
  /// Returns what stands for the value in the new tree.
  virtual ValueId define(ValueId id);
  /// Copies any statement but a Define, or hands it to `loop`.
  virtual void rewrite(const Statement& statement);
  virtual void loop(const Loop& loop) { copy_loop(loop, (*this)[loop.begin], (*this)[loop.end]); }
  /// Copies a block's statements to the current block.
  virtual void copy(BlockId block);

  /// The copy of a value of the source.
  Node operator[](ValueId id);
  ValueId mapped(ValueId id) { return id == none ? none : (*this)[id].id(); }
  void replace(ValueId id, Node copy) { values_[id] = copy.id(); }
  /// The copy of a variable of the source.
  VariableId variable(VariableId id);
  /// The same, as several of another type. The first is the one that raw instructions name.
  const std::vector<VariableId>& variable_parts(VariableId id, Type part, int count);
  Cell cell(VariableId id) { return {b, variable(id)}; }
  /// How far a loop of the source goes in its direction; not positive if it has no trips.
  Node span_of(const Loop& loop);
  Affine affine_in(const Loop& loop) {
    return {source, loop, [this](ValueId id) { return (*this)[id]; }};
  }
  BlockId copy_nested(BlockId block) {
    return block == none ? none : b.nested([&] { copy(block); });
  }
  void copy_loop(Loop loop, Node begin, Node end);
  [[noreturn]] void fail(const std::string& message) const;

  const Tree& source;
  Builder b;

 private:
  void copy_raw(const Raw& run);
  void copy_if(const If& branch);

  std::vector<ValueId> values_;
  std::vector<VariableId> variables_;
  std::map<VariableId, std::vector<VariableId>> parts_;  // by the first
  std::vector<int> labels_;
};

/// Whether the loop has no other Loop inside.
bool is_innermost(const Tree& tree, const Loop& loop);

}  // namespace synth::transform

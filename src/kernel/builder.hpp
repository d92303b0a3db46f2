// Appends statements to a Tree. It takes types as given: the Recorder applies the user's rules.
#pragma once

#include <span>

#include "kernel/tree.hpp"

namespace synth::kernel {

class Builder {
 public:
  /// With `hoist`, a pure value goes in the outermost block that has all its arguments.
  Builder(Tree tree, bool hoist) : tree(std::move(tree)), hoist_(hoist) {}

  [[nodiscard]] Type type(ValueId id) const { return tree[id].type; }
  [[nodiscard]] bool is_constant(ValueId id) const { return tree[id].op == Op::constant; }

  ValueId constant(Scalar scalar);
  ValueId constant(DType dtype, std::span<const Scalar> lanes);
  /// Folds what it can, and otherwise adds the value with its Define.
  ValueId make(Value value);
  /// A value that no Define makes.
  ValueId declare(Value value);

  VariableId variable(ValueId initial);
  ValueId read(VariableId variable);

  void add(decltype(Statement::what) what) {
    tree.blocks[block()].push_back({std::move(what), where});
  }
  int add_raw(const Instruction& instruction);

  /// Statements go to the new block until `close`. The statement that owns it is added after that.
  BlockId open();
  void close() {
    depths_[block()] = closed;
    open_.pop_back();
  }
  [[nodiscard]] BlockId block() const { return open_.back(); }
  [[nodiscard]] bool is_open(BlockId id) const { return depths_[id] != closed; }
  [[nodiscard]] int depth(BlockId id) const { return depths_[id]; }

  Tree tree;
  Where where;  // given to each new statement

 private:
  static constexpr int closed = -1;

  ValueId fold(const Value& value);

  bool hoist_;
  std::vector<BlockId> open_{0};
  std::vector<int> depths_{0};
};

/// A value with operators, for the code that synth writes itself. A number takes the other
/// operand's type.
class Node {
 public:
  Node(Builder& builder, ValueId id) : b_(&builder), id_(id) {}

  [[nodiscard]] ValueId id() const { return id_; }
  [[nodiscard]] Type type() const { return b_->type(id_); }
  [[nodiscard]] Node like(std::int64_t number) const;
  [[nodiscard]] Node as(DType dtype) const;
  [[nodiscard]] Node splat() const;

#define SYNTH_OPERATOR(symbol, op)                                                   \
  Node operator symbol(Node other) const { return make(Op::op, type(), other.id_); } \
  Node operator symbol(std::int64_t other) const { return *this symbol like(other); }
  SYNTH_OPERATOR(+, add)
  SYNTH_OPERATOR(-, sub)
  SYNTH_OPERATOR(*, mul)
  SYNTH_OPERATOR(/, div)
  SYNTH_OPERATOR(&, and_)
  SYNTH_OPERATOR(|, or_)
  SYNTH_OPERATOR(^, xor_)
#undef SYNTH_OPERATOR
  Node operator<<(int count) const { return make(Op::shl, type(), none, none, count); }
  Node operator>>(int count) const { return make(Op::shr, type(), none, none, count); }
  Node operator<(Node other) const {
    return make(Op::less, {DType::boolean, type().lanes}, other.id_);
  }
  Node operator>(Node other) const { return other < *this; }

  /// For a condition or a mask.
  [[nodiscard]] Node select(Node a, Node b) const {
    return make(Op::select, a.type(), a.id_, b.id_);
  }
  [[nodiscard]] Node min(Node other) const { return (*this < other).select(*this, other); }
  [[nodiscard]] Node max(Node other) const { return (*this < other).select(other, *this); }

 private:
  [[nodiscard]] Node make(Op op, Type type, ValueId b = none, ValueId c = none,
                          int number = 0) const {
    return {*b_, b_->make({op, type, {id_, b, c}, number})};
  }

  Builder* b_;
  ValueId id_;
};

/// A variable for the same purpose.
class Cell {
 public:
  Cell(Builder& builder, Node initial) : b_(&builder), id_(builder.variable(initial.id())) {}

  [[nodiscard]] VariableId id() const { return id_; }
  Node operator*() const { return {*b_, b_->read(id_)}; }
  void set(Node value) const { b_->add(Assign{id_, value.id()}); }

 private:
  Builder* b_;
  VariableId id_;
};

void when(Builder& b, Node condition, auto body) {
  const BlockId block = b.open();
  body();
  b.close();
  b.add(If{condition.id(), block});
}

void repeat(Builder& b, const Cell& counter, std::int64_t step, auto body) {
  const BlockId block = b.open();
  body();
  b.close();
  b.add(Repeat{counter.id(), step, block});
}

}  // namespace synth::kernel

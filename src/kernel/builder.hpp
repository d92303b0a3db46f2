// Appends statements to a Tree. It takes types as given: the Recorder applies the user's rules.
#pragma once

#include <functional>
#include <span>

#include "kernel/tree.hpp"

namespace synth::kernel {

class Node;

class Builder {
 public:
  /// With `optimise`, equal values are shared, and a pure one goes in the outermost block that has
  /// all its arguments.
  Builder(Facts facts, bool optimise) : tree(std::move(facts)), optimise_(optimise) {}

  [[nodiscard]] Type type(ValueId id) const { return tree[id].type; }
  [[nodiscard]] bool is_constant(ValueId id) const { return tree[id].op == Op::constant; }
  [[nodiscard]] std::optional<Scalar> uniform(ValueId id) const { return tree.uniform(id); }

  ValueId constant(Scalar scalar);
  /// A vector of 2, 4, 8 or 16 lanes.
  ValueId constant(DType dtype, std::span<const Scalar> lanes);
  /// Folds what it can, and otherwise adds the value with its Define.
  ValueId make(Value value);
  /// A value that no Define makes.
  ValueId declare(Value value);

  VariableId variable(ValueId initial);
  /// `home` may be a block around the current one, if the variable keeps its value from there.
  ValueId read(VariableId variable, BlockId home = none);

  /// Of a Check.
  [[nodiscard]] bool always_holds(ValueId index, ValueId extent) const;
  void add(decltype(Statement::what) what);
  void add(Loop loop);
  /// Faults with the message unless 0 <= index < extent.
  void check(Node index, Node extent, std::string message, std::string array = {});
  /// These return the instruction's index.
  int add_raw(const Instruction& instruction) {
    tree.raw.whole.push_back({tree.raw.size(), instruction});
    return add_raw(0);
  }
  int add_raw(std::uint32_t word);
  /// Whether `extend_run` can add a word from there, without a new run or more memory.
  [[nodiscard]] bool has_room_in_run(Where place) const {
    return open_run_ != nullptr && tree.raw.lines.has_room_for(place);
  }
  int extend_run(std::uint32_t word, int line) {
    ++open_run_->count;
    tree.raw.lines.add_in_room(line, word);
    return tree.raw.size() - 1;
  }
  int new_label() { return tree.labels++; }

  /// Statements go to the new block until `close`. The statement that owns it is added after that.
  BlockId open();
  void close() {
    open_run_ = nullptr;
    blocks_[block()].depth = closed;
    open_.pop_back();
  }
  BlockId nested(auto body) {
    const BlockId id = open();
    body();
    close();
    return id;
  }
  [[nodiscard]] BlockId block() const { return open_.back(); }
  [[nodiscard]] bool is_open(BlockId id) const { return depth(id) != closed; }
  [[nodiscard]] int depth(BlockId id) const { return blocks_[id].depth; }

  Tree tree;
  // These two are given to each new statement.
  Where where;
  Space space = 0;
  /// May replace a pure value by an equal one, made of other operations. Returns none to keep it.
  std::function<ValueId(const Value&)> expand;

 private:
  static constexpr int closed = -1;

  struct BlockState {
    int depth;
    ValueId first_usable = 0;  // a jump may have passed over the values before it
    int hoisted = 0;           // out of the block that is open in it
  };

  /// The entry that has an equal value, or else the empty one where it would go.
  ValueId& find(const Value& value);

  ValueId place(const Value& value, BlockId home);
  // In fold.cpp
  ValueId fold(Value& value);
  ValueId fold_extraction(const Value& value);
  ValueId fold_conversion(const Value& value);
  ValueId fold_integers(const Value& value);
  ValueId fold_shift(const Value& value, std::uint64_t count);

  bool optimise_;
  std::vector<BlockId> open_{0};
  std::vector<BlockState> blocks_{{0}};
  std::vector<ValueId> known_;  // a hash table, which is searched in order from the hash
  std::size_t known_count_ = 0;
  std::vector<ValueId> last_read_;  // by variable
  ValueId first_read_ = 0;          // reads before it may be stale
  ValueId first_load_ = 0;          // likewise for memory
  Raw* open_run_ = nullptr;         // if it is the last statement added
  int narrowing_ = 0;
};

/// Gives a space to the statements that are added while it lives.
class InSpace {
 public:
  InSpace(Builder& builder, Space space) : builder_(builder) { builder.space = space; }
  InSpace(const InSpace&) = delete;
  InSpace& operator=(const InSpace&) = delete;
  ~InSpace() { builder_.space = 0; }

 private:
  Builder& builder_;
};

}  // namespace synth::kernel

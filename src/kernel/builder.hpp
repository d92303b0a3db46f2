// Appends statements to a Tree. It takes types as given: the Recorder applies the user's rules.
#pragma once

#include <functional>
#include <memory_resource>
#include <span>
#include <unordered_map>

#include "kernel/tree.hpp"

namespace synth::kernel {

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

  void add(decltype(Statement::what) what);
  void add(Loop loop);
  int add_raw(const Instruction& instruction);
  int new_label() { return tree.labels++; }

  /// Statements go to the new block until `close`. The statement that owns it is added after that.
  BlockId open();
  void close() {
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
  Where where;  // given to each new statement
  /// May replace a pure value by an equal one, made of other operations. Returns none to keep it.
  std::function<ValueId(const Value&)> expand;

 private:
  static constexpr int closed = -1;

  struct BlockState {
    int depth;
    ValueId first_usable = 0;  // a jump may have passed over the values before it
  };
  struct Key {
    std::array<std::uint64_t, 5> words;
    bool operator==(const Key&) const = default;
  };
  struct Hash {
    std::size_t operator()(const Key& key) const;
  };

  static Key key_of(const Value& value);
  ValueId place(const Value& value, BlockId home);
  // In fold.cpp
  ValueId fold(Value& value);
  ValueId fold_conversion(const Value& value);
  ValueId fold_integers(const Value& value);
  ValueId fold_shift(const Value& value, std::uint64_t count);

  bool optimise_;
  std::vector<BlockId> open_{0};
  std::vector<BlockState> blocks_{{0}};
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<Key, ValueId, Hash> known_{&arena_};
  std::vector<ValueId> last_read_;  // by variable
  ValueId first_read_ = 0;          // reads before it may be stale
  ValueId first_load_ = 0;          // likewise for memory
  int narrowing_ = 0;
};

}  // namespace synth::kernel

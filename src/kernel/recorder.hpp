// Checks what the user writes against the language's rules, and adds it to the Tree.
#pragma once

#include <optional>
#include <string>

#include "kernel/builder.hpp"

namespace synth::kernel {

struct ArrayInfo {
  std::string name;
  DType dtype;
  ValueId address;
  ValueId extent;
  int parameter;          // itself, or the array that it is a buffer of
  BlockId stream = none;  // for a buffer, the body of its loop
  bool written = false;
};

class Recorder : public Builder {
 public:
  /// Limits, far above what a kernel that fits the machine needs.
  static constexpr int max_depth = 200;
  static constexpr int max_unroll = 1024;

  explicit Recorder(Isa isa);

  /// Starts a change made at the given place, if that is known.
  Recorder& at(Where place) {
    if (place.file != nullptr) where = place;
    ++revision_;
    return *this;
  }
  [[nodiscard]] std::uint64_t revision() const { return revision_; }
  [[noreturn]] void fail(const std::string& message) const;

  // Raw code, in raw_code.cpp
  int add_instruction(const Instruction& instruction);
  Label add_label(std::string name);
  void bind(Label label);
  /// Throws unless every loop is closed, and every raw branch has a target that it may go to.
  void check_complete() const;

  // Values, in recorder.cpp
  ValueId operand(const Term& term);
  ValueId operate(Op op, std::initializer_list<const Term*> terms);
  ValueId convert(ValueId value, DType dtype);
  /// Converts as an assignment does.
  ValueId coerce(ValueId value, Type type);
  void check_in_scope(BlockId block, std::string_view what) const;
  void assign(VariableId variable, const Term& term);
  void ret(const Term& term);
  int add_parameter(object::Parameter parameter);
  /// An integer of the machine's size type as a weak int64, like a Python int.
  ValueId weaken(ValueId value) {
    return make({Op::convert, {DType::int64, 1, true}, {value, none, none}});
  }

  // Arrays and loops, in arrays.cpp
  int add_array(object::Parameter parameter);
  ValueId load(int array, ValueId index, int lanes);
  void store(int array, ValueId index, int lanes, const Term& term);
  /// Opens the loop's body, and gives it an index.
  Loop& open_loop(Loop loop);
  int add_buffer(int array, bool double_buffered, std::optional<bool> save);
  void close_loop(BlockId body);

  std::vector<ArrayInfo> arrays;

 private:
  struct LabelInfo {
    std::string name;
    Where made;
    BlockId block = none;
  };
  struct OpenLoop {
    Loop loop;
    Where where;
    std::vector<int> buffers{};
    std::vector<std::optional<bool>> save{};
  };

  void check_targets(const Raw& run, BlockId block) const;
  void note_access(int array, ValueId index, bool write);
  void note_write(int parameter, const Loop& loop);

  std::vector<LabelInfo> labels_;
  std::vector<OpenLoop> loops_;
  std::uint64_t revision_ = 1;
};

}  // namespace synth::kernel

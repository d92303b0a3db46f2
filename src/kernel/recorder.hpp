// Checks what the user writes against the language's rules, and adds it to the Tree. This class
// holds the state; the files around it have the rules for their parts.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "kernel/node.hpp"

namespace synth::kernel {

/// An array, or a view of part of one.
struct ArrayInfo {
  struct Axis {
    ValueId extent;
    ValueId stride;  // in elements
    // Along the root
    int root_axis = 0;
    std::int64_t step = 1;
  };

  std::string name;
  DType dtype;
  ValueId address;
  std::vector<Axis> axes;
  int root;  // the array that it is a view of, or itself
  /// What it is a view or a buffer of: none for a local array, and below that for one that is known
  /// only by its address.
  int parameter = none;
  bool in_main_memory = true;
  bool contiguous = true;
  bool aligned = true;
  BlockId scope = 0;
  BlockId stream = none;  // for a buffer, the body of its loop
  bool written = false;   // for a buffer
  bool read = false;
  bool filled = false;  // its loop stores to every element
  Space space = 0;
  std::vector<Subscript> origin{};  // of a view, in its root
};

/// An open loop, branch or subroutine.
struct Scope {
  enum class Kind : std::uint8_t { loop, while_, branch, single, subroutine, mutex };

  Kind kind;
  BlockId body = none;
  Where where{};
  bool differs = false;  // whether workers may take different paths through it
  bool has_barrier = false;
  ValueId condition = none;
  bool is_else = false;
  bool is_region = false;
  int break_label = none;
  int continue_label = none;
  std::function<void()> unlock{};

  Loop loop{};
  bool is_inner_half = false;  // of an SPU's loop over main memory
  std::vector<int> arrays{};   // its buffers
  std::vector<std::optional<bool>> save{};
  /// Each array that it was given, with the one whose elements it yields: the same, or a buffer.
  std::vector<std::pair<int, int>> views{};
  /// Each buffer with a parameter that the body reads in another way.
  std::vector<std::pair<int, int>> read_aside{};
  std::vector<int> written{};
  std::vector<int> filled{};  // the buffers that each whole step stores to
  /// For a vector loop: each reduced vector that may yet prove to have a tail, and the bool that
  /// says so.
  std::vector<std::pair<ValueId, ValueId>> undecided{};
  /// For a parallel loop: the reads of outer variables, and the values that lead from one back to
  /// it.
  std::vector<ValueId> reads{};
  std::set<ValueId> chains{};
};

struct SubroutineInfo {
  std::vector<VariableId> parameters;
  VariableId result = none;
  // Parameters of the kernel; a written one with whether the place depends on the worker
  std::vector<std::pair<int, bool>> written{};
  std::vector<int> accessed{};
  BlockId body = none;
  BlockId end = none;  // after its last block

  [[nodiscard]] bool contains(BlockId block) const { return block >= body && block < end; }
};

class Recorder : public Builder {
 public:
  /// Limits, far above what a kernel that fits the machine needs.
  static constexpr std::size_t max_depth = 200;
  static constexpr int max_unroll = 1024;

  static constexpr const char* unused_warning =
      "this expression is never used; to assign it in Python, write `.v =`";
  static constexpr const char* empty_warning =
      "this branch records nothing. A plain return, break or continue in it acts while the kernel "
      "is built, whatever the condition; write selb, assign to a variable, or call c.ret, "
      "c.break_() or c.continue_()";

  explicit Recorder(Isa isa);

  /// Starts a change made at the given place, if that is known.
  Recorder& at(Where place) {
    if (place.file != nullptr) where = place;
    ++revision_;
    return *this;
  }
  [[nodiscard]] std::uint64_t revision() const { return revision_; }
  [[noreturn]] void fail(const std::string& message) const;
  [[noreturn]] void fail_type(const std::string& message) const;

  // Raw code, in raw_code.cpp
  int add_instruction(const Instruction& instruction, Where place) {
    if (!tree.raw_usage.covers(instruction) || !has_room_in_run(place))
      return add_checked(instruction, place);
    ++revision_;
    return extend_run(instruction.word(), place.line);
  }
  Label add_label(std::string name);
  void bind(Label label);
  void check_raw_targets() const;

  // Values and variables, in recorder.cpp
  ValueId operand(const Term& term);
  std::vector<ValueId> operands(std::span<const Term> terms);
  Node node(const Term& term) { return {*this, operand(term)}; }
  /// Converts as an assignment does.
  ValueId coerce(ValueId value, Type type);
  /// An integer as a weak int64, like a Python int.
  ValueId weaken(ValueId value) {
    return make({Op::convert, {DType::int64, 1, true}, {value, none, none}});
  }
  /// Notes a value that the user's program now holds, and should use.
  ValueId offer(ValueId value);
  ValueId use(ValueId value);
  [[nodiscard]] int uses(ValueId value) const {
    return value < std::ssize(uses_) ? uses_[value] : 0;
  }
  /// The places of the values that were offered and never used. Each is given once.
  std::vector<Where> take_unused();
  void check_in_scope(BlockId block, std::string_view what) const;
  ValueId read_variable(VariableId variable);
  void assign(VariableId variable, ValueId value);
  int add_parameter(object::Parameter parameter);
  /// The rank or the number of workers.
  Node worker_value(Op op);
  /// Which lanes of a vector lie inside the arrays of the open loops, within the block `outside`.
  std::optional<Node> active_lanes(int lanes, BlockId outside = 0);
  [[nodiscard]] Scope* find_scope(const std::function<bool(const Scope&)>& matches);

  std::vector<ArrayInfo> arrays;
  std::vector<Scope> scopes;
  std::vector<SubroutineInfo> subroutines;
  std::vector<VariableId> pinned;

  /// The memory that variables are stored to, and each one's offset in it.
  std::shared_ptr<std::vector<std::uint8_t>> backing;
  int backing_array = none;
  std::map<VariableId, int> backing_offsets;
  int backing_used = 0;

  /// Local store for the helpers: a line for signals, and room for copies.
  std::optional<Node> scratch_line;
  std::optional<Node> scratch_buffer;

  BlockId last_if = none;  // the body of the if_ that closed last
  /// Those that have not been warned of yet.
  std::vector<std::pair<BlockId, Where>> empty_branches;

  bool workers_may_have_left = false;

 private:
  struct LabelInfo {
    std::string name;
    Where made;
    BlockId block = none;
  };

  int add_checked(const Instruction& instruction, Where place);
  void check_targets(const Raw& run, BlockId block) const;

  std::map<int, LabelInfo> labels_;
  std::vector<int> uses_;
  std::vector<std::pair<ValueId, Where>> offered_;
  std::uint64_t revision_ = 1;
};

}  // namespace synth::kernel

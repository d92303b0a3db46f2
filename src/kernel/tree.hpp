// The recorded kernel: nested blocks of statements over typed values. A value is made once, where
// its expression was written, so a deep expression is a long list and never a deep tree.
#pragma once

#include <array>
#include <variant>
#include <vector>

#include "kernel/raw_usage.hpp"
#include "kernel/raw_words.hpp"
#include "object/program.hpp"
#include "synth/kernel/sharing.hpp"
#include "synth/kernel/values.hpp"

namespace synth::kernel {

/// Indices into the Tree's tables.
using ValueId = int;
using VariableId = int;
using BlockId = int;
inline constexpr int none = -1;

enum class Op : std::uint8_t {
  // These hold everywhere, and have no Define.
  constant,
  parameter,  // parameter `number`: a scalar, or an array's address
  extent,     // of axis `number % max_rank` of parameter `number / max_rank`
  rank,
  workers,
  workspace,  // the address of memory that the workers share
  // A Loop defines these.
  index,
  active,  // how many lanes of this step lie inside the arrays
  buffer_address,
  buffer_extent,
  // These depend on where they stand.
  read,     // variable `number`
  element,  // of the array at address args[0], at index args[1]; `number` is an Access
  load,     // from address args[0] + args[1] + number; args[1] may be none
  // These happen where they stand, even if nothing uses them.
  read_channel,  // `number`
  channel_count,
  load_register,      // on the PPE: a word of problem state, at args[0]
  load_reserved,      // a word or a doubleword at args[0]
  store_conditional,  // of args[1] there; gives bool
  // The address `number` bytes below the top of a PPE thread's frame
  frame,
  // These depend on their arguments alone, which have the type of the result unless noted.
  add,
  sub,
  mul,
  div,  // integers truncate, and division by zero gives 0
  rem,
  floor_div,
  floor_mod,
  fma,
  neg,
  abs,
  min,
  max,
  sqrt,
  exp,
  log,
  and_,
  or_,
  xor_,
  popcount,
  shl,  // a count outside the width shifts everything out
  shr,
  shl_by,  // by `number`, which is inside the width
  shr_by,  // filling with zeros
  sar_by,  // filling with the top bit
  less,    // these three give bool
  less_equal,
  equal,
  select,   // args[0] is bool
  convert,  // from any dtype
  view,     // the same bits; an integer vector of all ones or zeros may be seen as bool
  splat,    // from a scalar
  extract,  // lane `number` of a vector
  all,      // whether a vector of bool holds in every lane; on the PPE, and only for a branch
  shuffle,  // lane i is lane `bytes[i]` of args[0] followed by args[1]
  permute,  // in each register, the bytes of args[0] and args[1] that args[2] picks
  native,   // the instruction of table row `number`, on each register
};

constexpr bool is_free(Op op) { return op <= Op::workspace; }
constexpr bool has_effect(Op op) { return op >= Op::read_channel && op < Op::frame; }
constexpr bool is_pure(Op op) { return op >= Op::frame; }
constexpr bool is_bitwise(Op op) { return op >= Op::and_ && op <= Op::xor_; }
constexpr bool is_comparison(Op op) { return op >= Op::less && op <= Op::equal; }
std::string_view name_of(Op op);

/// The operator that combines the partial results of a variable updated by `op`.
constexpr std::optional<Op> reduction_of(Op op) {
  if (op == Op::add || op == Op::sub || op == Op::fma) return Op::add;
  if (op == Op::mul || op == Op::min || op == Op::max || is_bitwise(op)) return op;
  return std::nullopt;
}

inline constexpr int max_rank = 8;

/// How a value is held in memory, and passed in and out of a kernel.
constexpr DType stored_dtype(DType dtype) { return dtype == DType::boolean ? DType::uint8 : dtype; }

/// How an element is reached.
enum class Access : std::uint8_t {
  direct,
  unaligned,  // a vector that may straddle two quadwords
  remote,     // a scalar in main memory, from an SPU
};

/// What a value depends on.
namespace trait {
inline constexpr std::uint8_t worker = 1;  // which worker computes it
inline constexpr std::uint8_t lanes = 2;   // a loop's vectors, which may run past the end
}  // namespace trait

/// Accesses to the local store in different spaces never meet. 0 may be any.
using Space = std::uint8_t;
inline constexpr Space constant_space = 1, spill_space = 2, first_array_space = 3;

/// The array that a space stands for, with all its views.
struct SpaceInfo {
  std::string name;
  int parameter = none;  // as in ArrayInfo
  BlockId block = 0;     // where the user made it
  bool is_cached = false;
};

/// A vector constant, as the guest sees it in memory.
using Bytes = std::array<std::uint8_t, 16>;

using Immediates = std::array<std::int32_t, 4>;

inline std::array<std::uint32_t, 4> words_of(const Bytes& bytes) {
  std::array<std::uint32_t, 4> words{};
  for (int b = 0; b < 16; ++b) words[b / 4] = words[b / 4] << 8 | bytes[b];
  return words;
}

struct Value {
  Op op;
  Type type;
  std::array<ValueId, 3> args{none, none, none};
  std::int64_t number = 0;  // for a scalar constant, its Scalar::bits
  Bytes bytes{};            // for a native instruction, its Immediates
  BlockId block = 0;
  std::uint8_t traits = 0;

  [[nodiscard]] Scalar scalar() const {
    return {type.dtype, type.weak, static_cast<std::uint64_t>(number)};
  }
};

struct Define {
  ValueId value;
};
struct Assign {
  VariableId variable;
  ValueId value;
};
/// The counterpart of Op::element.
struct StoreElement {
  ValueId address;
  ValueId index;
  ValueId value;
  Access access;
};
/// The counterpart of Op::load. With a `lane_size`, only the lane at that very address is stored.
struct Store {
  ValueId address;
  ValueId index;
  ValueId value;
  int offset = 0;
  int lane_size = 0;
};
struct CheckMessage {
  std::string text;     // with {index} and {extent} to fill in
  std::string array{};  // the name of the one whose subscript is checked, if any
};
/// Faults unless 0 <= index < extent. `message` is an index into Tree::messages.
struct Check {
  ValueId index;
  ValueId extent;
  int message;
};
struct Bind {
  int label;
};
/// Forward, to a label in this block or in one around it.
struct Jump {
  int label;
};
struct WriteChannel {
  int channel;
  ValueId value;
};
/// On an SPU, the software cache is all that keeps accesses from their order.
enum class Order : std::uint8_t {
  pause,      // lets other threads run
  memory,     // keeps accesses to memory on their side
  registers,  // those to problem state too
  code,       // on an SPU: DMA has brought instructions
};
/// Every worker waits for all. `accesses` counts the accesses to main memory recorded before it,
/// which tell whether it is needed; it is -1 if the user asked for it.
struct Barrier {
  int accesses;
};
/// The result, in one value for each register.
struct Return {
  std::vector<ValueId> values;
};
struct If {
  enum class Kind : std::uint8_t {
    plain,
    seldom_fails,  // `otherwise` is put out of the way
    region,        // it always holds, and `offload` gives the body to every SPU
  };

  ValueId condition;
  BlockId body;
  BlockId otherwise = none;
  Kind kind = Kind::plain;
};
/// Repeats its body, which leaves at its one Test.
struct While {
  BlockId body;
};
struct Test {
  ValueId condition;  // to go on
};
/// Code that runs only when called. Arguments and results pass in variables.
struct Subroutine {
  int number;
  BlockId body;
};
struct Call {
  int subroutine;
};

/// A main-memory array that a Loop moves through the local store.
struct Streamed {
  ValueId array_address;
  DType dtype;
  ValueId buffer_address;
  bool aligned;
  bool double_buffered;
  bool save;
  bool fetch = true;
  int halo = 0;  // elements beyond each part that are fetched too
};

struct Reduction {
  VariableId variable;
  Op op;
};

/// `index` goes from `begin` towards `end` by `step`. The transforms turn it into Repeats.
struct Loop {
  enum class Simd : std::uint8_t { no, asked, if_possible, done };

  ValueId index = none;
  ValueId begin = none;
  ValueId end = none;
  std::int64_t step = 1;
  ValueId active = none;  // if set, `step` is the lane count, and the last step may be partial
  int unroll = 1;
  bool parallel = false;
  bool leaves_early = false;
  std::vector<Reduction> reductions{};
  std::vector<Streamed> streams{};  // if any, `step` is the length of a buffer
  /// Whether only a var_iter reaches the buffers, and then whether its elements must move one by
  /// one.
  bool elementwise = false;
  bool unbuffered = false;
  ValueId buffer_extent = none;
  VariableId stop = none;  // ends a loop over buffers, once the current ones are saved
  BlockId body = none;
  Sharing sharing{};  // of a parallel loop
  Simd simd = Simd::no;
  bool reorders_floats = false;  // when it is simdized
  /// On an SPU: subscripts of main memory in it may be turned into streams.
  bool chooses_buffers = false;
  bool is_brief = false;  // it usually has few trips
};
/// An index into Tree::loops, which keeps statements small.
struct For {
  int loop;
};

/// while (counter > 0) { body; counter -= step; } The body leaves the counter alone.
struct Repeat {
  VariableId counter;
  std::int64_t step;
  BlockId body;
  bool pipelines;  // unless it has few trips, or its body is many steps side by side already
};

struct Statement {
  std::variant<Define, Assign, StoreElement, Store, Check, Raw, Bind, Jump, WriteChannel, Order,
               Barrier, Return, If, While, Test, Subroutine, Call, For, Repeat>
      what;
  Where where;
  Space space = 0;  // of what it loads or stores
};

struct VariableInfo {
  Type type;
  BlockId block;
  bool named_by_raw_code = false;
  int pinned = none;  // its register
  std::uint8_t traits = 0;
  bool is_passed = false;  // an argument or the result of a subroutine
};

/// Space in the local store, or in a PPE thread's frame.
struct Allocation {
  std::string name;
  std::int64_t size;
};

/// Subroutines that take turns in one part of the local store.
struct Overlays {
  std::map<int, int> segments;  // by subroutine
  int count = 0;
  int size = 0;  // of each, in bytes
  int address = 0;
  /// Their words, in an array that is bound to the kernel.
  std::shared_ptr<std::vector<std::uint32_t>> image{};
};

/// One term of an element's subscript on an axis of the whole array, of which it may have a view.
struct Subscript {
  /// These stand for an axis: all the elements in C order, or a part of them.
  static constexpr int flat = -1, partly_flat = -2;

  int axis;
  std::int64_t step;
  ValueId index;
};

/// What passes carry over unchanged.
struct Facts {
  Isa isa;
  isa::Owner owner;
  object::Signature signature{};
  std::vector<Allocation> allocations{};
  std::int64_t most_allocated = 0;
  std::vector<object::Area> areas{};  // every allocation that an SPU has had
  std::vector<CheckMessage> messages{};
  int accesses = 0;  // to main memory
  RawUsage raw_usage{};
  bool has_raw_branches = false;
  bool writes_by_address = false;  // to an array that is no parameter
  /// Whether the user, and not just an SPU's var_iter, lets iterations run out of order.
  bool reordered_by_hand = false;
  std::vector<SpaceInfo> spaces{};  // from first_array_space on
  int cache_sets = 128;
  Overlays overlays{};
  std::vector<object::Remark> remarks{};

  /// Whether it is a vector whose lanes the processor can compute only one by one.
  [[nodiscard]] bool keeps_in_scalars(Type type) const {
    return isa == Isa::ppc && type.is_vector() && type.dtype == DType::float64;
  }
  /// Gives 0 once there are too many.
  Space add_space(SpaceInfo info);
  [[nodiscard]] const SpaceInfo& space(Space id) const;
  /// Adds to the report, unless it says that already.
  void remark(Where where, std::string text, bool is_warning = false);
};

struct Tree : Facts {
  explicit Tree(Facts facts) : Facts(std::move(facts)) {}

  /// In the order they opened; 0 is the kernel's body.
  std::vector<std::vector<Statement>> blocks{1};
  std::vector<Value> values;
  std::vector<VariableInfo> variables;
  std::vector<Loop> loops;
  RawWords raw;
  int labels = 0;
  /// By an element's address and index. Only a Recorder keeps them, in loops on the PPE.
  std::map<std::pair<ValueId, ValueId>, std::vector<Subscript>> subscripts;

  const Value& operator[](ValueId id) const { return values[id]; }
  /// Whether there is anything besides raw instructions.
  [[nodiscard]] bool is_generated() const { return !values.empty() || blocks.size() > 1; }

  /// The number in every lane, if that is known.
  [[nodiscard]] std::optional<Scalar> uniform(ValueId id) const;
  /// The vector that a shuffle takes a lane from, and its lane there.
  [[nodiscard]] std::pair<ValueId, int> origin(const Value& shuffle, int lane) const;
  /// The blocks directly inside a statement, or none.
  [[nodiscard]] std::array<BlockId, 2> children(const Statement& statement) const;
  /// The values that a statement itself uses.
  [[nodiscard]] std::array<ValueId, 8> operands(const Statement& statement) const;
  /// These call `visit` on each statement there and below, outer ones first.
  void walk(BlockId block, const auto& visit) const {
    for (const Statement& statement : blocks[block]) walk(statement, visit);
  }
  void walk(const Statement& statement, const auto& visit) const {
    visit(statement);
    for (const BlockId child : children(statement)) {
      if (child != none) walk(child, visit);
    }
  }
  /// The Subroutine statements that this one may run, by number.
  [[nodiscard]] std::map<int, const Statement*> callees(const Statement& statement) const;
};

/// Lets std::visit take a lambda for each alternative.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace synth::kernel

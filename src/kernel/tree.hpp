// The recorded kernel: nested blocks of statements over typed values. A value is made once, where
// its expression was written, so a deep expression is a long list and never a deep tree.
#pragma once

#include <array>
#include <variant>
#include <vector>

#include "object/program.hpp"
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
  extent,     // of parameter `number`
  rank,
  workers,
  // A Loop defines these.
  index,
  buffer_address,
  buffer_extent,
  // These depend on where they stand.
  read,          // variable `number`
  element,       // of the array at address args[0], at index args[1]
  load,          // from address args[0] + number
  read_channel,  // `number`
  // These depend on their arguments alone, which have the type of the result unless noted.
  add,
  sub,
  mul,
  div,
  fma,
  neg,
  and_,
  or_,
  xor_,
  shl,      // by `number`
  shr,      // by `number`, filling with zeros
  less,     // a scalar condition, or a mask with the arguments' lane width
  select,   // args[0] is the condition or the mask
  convert,  // from any dtype
  splat,    // from a scalar
};

constexpr bool is_free(Op op) { return op <= Op::workers; }
constexpr bool is_pure(Op op) { return op >= Op::add; }
std::string_view name_of(Op op);

/// A vector constant, as the guest sees it in memory.
using Bytes = std::array<std::uint8_t, 16>;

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
  Bytes bytes{};
  BlockId block = 0;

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
/// To the element at `index`; or, without one, to `address + offset`.
struct Store {
  ValueId address;
  ValueId index;
  ValueId value;
  int offset = 0;
};
/// Adjacent raw instructions, as a range of Tree::raw.
struct Raw {
  int first;
  int count;
};
struct Bind {
  int label;
};
struct WriteChannel {
  int channel;
  ValueId value;
};
struct Return {
  ValueId value;
};
struct If {
  ValueId condition;
  BlockId body;
};

/// A main-memory array that a Loop moves through the local store.
struct Streamed {
  ValueId array_address;
  DType dtype;
  ValueId buffer_address;
  bool double_buffered;
  bool save;
};

/// `index` goes from `begin` towards `end` by `step`. The transforms turn it into Repeats.
struct Loop {
  ValueId index;
  ValueId begin;
  ValueId end;
  std::int64_t step = 1;
  bool vectors = false;  // `step` is the lane count, and a last partial vector is masked
  int unroll = 1;
  bool parallel = false;
  std::vector<std::pair<ValueId, DType>> arrays{};  // by address, those that `index` subscripts
  std::vector<Streamed> streams{};                  // if any, `step` is the length of a buffer
  ValueId buffer_extent = none;
  BlockId body = none;
};

/// while (counter > 0) { body; counter -= step; } The body leaves the counter alone.
struct Repeat {
  VariableId counter;
  std::int64_t step;
  BlockId body;
};

struct Statement {
  std::variant<Define, Assign, Store, Raw, Bind, WriteChannel, Return, If, Loop, Repeat> what;
  Where where;
};

struct VariableInfo {
  Type type;
  BlockId block;
  bool named_by_raw_code = false;
};

struct RawInstruction {
  Instruction instruction;
  Where where;
};

struct Tree {
  Isa isa;
  isa::Owner owner;
  std::vector<std::vector<Statement>> blocks{1};  // block 0 is the kernel's body
  std::vector<Value> values{};
  std::vector<VariableInfo> variables{};
  std::vector<RawInstruction> raw{};
  int labels = 0;
  /// The local store from here up is taken by buffers.
  int buffers_begin = 0;
  object::Signature signature{};

  const Value& operator[](ValueId id) const { return values[id]; }
  /// Whether there is anything besides raw instructions.
  [[nodiscard]] bool is_generated() const { return !values.empty(); }
};

/// Lets std::visit take a lambda for each alternative.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace synth::kernel

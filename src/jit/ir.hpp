// The JIT's intermediate form: SSA with block parameters, free of both guest and host details.
#pragma once

#include <array>
#include <bit>
#include <bitset>
#include <map>
#include <optional>
#include <vector>

#include "machine/state.hpp"
#include "semantics/primitives.hpp"

namespace synth::jit {

using prim::Lane;
using prim::Op;

/// The index of an instruction, which is also its value.
using Ref = int;
inline constexpr Ref none = -1;

/// A guest register: the integer slots, then the vector slots.
using Slot = int;
inline constexpr int slot_count = machine::int_slots + machine::vec_slots;
using SlotSet = std::bitset<slot_count>;
constexpr Slot slot_of(machine::IntSlot slot) { return slot.index; }
constexpr Slot slot_of(machine::VecSlot slot) { return machine::int_slots + slot.index; }
constexpr bool holds_vector(Slot slot) { return slot >= machine::int_slots; }
/// It holds 0 or 1.
constexpr bool holds_flag(Slot slot) {
  namespace named = machine::slot;
  return (slot >= named::cr_bit(0).index && slot <= named::cr_bit(31).index) ||
         (slot >= named::ca.index && slot <= named::so.index);
}

/// Calls `visit` with each slot in the set.
void for_each(SlotSet slots, auto visit) {
  for (Slot first = 0; slots.any(); first += 64, slots >>= 64) {
    for (u64 bits = (slots & SlotSet(~u64{0})).to_ullong(); bits != 0; bits &= bits - 1)
      visit(first + std::countr_zero(bits));
  }
}

enum class Form : u8 {
  constant,   // in no block
  parameter,  // set by the edges into its block
  primitive,  // op on lanes of args
  copy,       // args[0]
  get,        // slot `number`
  set,        // slot `number` = args[0]
  read_fpscr,
  set_rounding,  // to nearest, or if `number` is 1 towards zero; clears the host's float flags
  float_alarms,  // not zero if one of those is up; "inexact" counts only if the flag args[0] is set
  table_load,    // like load, from memory that does not change while code runs
  load,          // `lane` or a vector from host address args[0] + args[1] + number
  store,         // args[2] to the same
  stream,        // a store of 16 aligned bytes that bypasses the caches
  masked_store,  // the `lane`s of args[2] that args[1] picks, to args[0] + number
  prefetch,      // of the address of a load
  call,          // helper(variant `number`, args)
  repair,        // args[0], or if its alarm goes off, args[2] as cold list `number` computes it
  detour,   // the scalar args[0], or else args[2] from cold list `number`, if its condition holds
  exit_if,  // take exit `number` if args[0] op args[1]
  // For widened loops, whose vectors have several 128-bit parts. A constant repeats in each.
  spread,     // the 128-bit args[0] in every part
  part,       // part `number` of args[0]
  with_part,  // args[0], with args[1] as part `number`
  slide,      // the last part of args[0], then all but the last of args[1]
  resize,     // each `lane` extended, cut or converted to `number` bytes
  // Only in a back end
  logic,         // the bitwise function of three vectors whose truth table is `number`
  broadcast,     // a load of one `lane` into all
  word_product,  // of the low words of each doubleword of args[0] and args[1], unsigned
  // Only in a LoopBody
  choose,       // the vector args[1] if the flag args[0] is set, and else args[2]
  guest_float,  // unguarded FloatKind, SpuFloatOp or FloatOp `number`; -1 is fcmpu, -2 is fcmpo
};

/// When a repair is needed.
enum class Alarm : u8 {
  any,          // args[1] has a bit set
  all,          // args[0] has every bit that args[1] has
  all_or_none,  // or none of them
};

struct Instr {
  Form form{};
  Op op{};
  Lane lane{};
  bool vector = false;  // of the result, or of the stored value
  std::array<Ref, 3> args{none, none, none};
  int number = 0;
  int block = -1;
  u8 width = 64;  // a scalar's bits from here up are zero
  u8 size = 16;   // of a vector, in bytes; only a load or a store has less
  Alarm alarm = Alarm::any;
  bool folded = false;     // it is in no list, and each of its users computes it on the way
  bool is_steady = false;  // a `get` whose slot keeps its value, and so needs no spill
  machine::Helper helper = nullptr;
  V128 constant{};  // a scalar is the low host doubleword

  [[nodiscard]] bool is(Op wanted) const { return form == Form::primitive && op == wanted; }
  [[nodiscard]] u64 scalar() const { return constant.lanes<u64>()[0]; }
  /// It depends on the host's rounding mode and raises its flags, so it runs where it stands.
  [[nodiscard]] bool rounds() const {
    return (prim::is_float(lane) && op <= Op::fma) || op >= Op::to_single;
  }
  [[nodiscard]] bool has_cold_list() const { return form == Form::repair || form == Form::detour; }
  [[nodiscard]] bool has_result() const {
    return form != Form::set && form != Form::store && form != Form::stream &&
           form != Form::masked_store && form != Form::prefetch && form != Form::exit_if &&
           form != Form::set_rounding;
  }
};

/// A comparison of two scalars. In lanes of f64 they hold doubles, and neither is a NaN.
struct Condition {
  Op op;
  Lane lane;
  Ref a;
  Ref b;
};

struct Write {
  Slot slot;
  Ref value;
};

/// Runs `code` and stores `writes`, then goes to a block or leaves the region.
struct Edge {
  int block = -1;
  std::vector<Ref> args{};
  std::vector<Write> writes{};
  std::vector<Ref> code{};
  Ref pc = none;           // where the guest goes on after leaving
  bool interpret = false;  // the instruction there needs the interpreter
  int rung = -1;           // or the loop there goes on in this one of its translations
  int cost = -1;           // in guest instructions, if it is less than the whole region
};

struct Block {
  std::vector<Ref> parameters;
  std::vector<Ref> code;
  std::optional<Condition> condition;  // picks `taken` over `next`
  Edge taken;
  Edge next;
  float weight = 1;
  int loop = -1;  // the innermost loop it belongs to, if that loop contains no other
  bool loop_head = false;
};

/// Blocks are in layout order, and block 0 is the entry.
struct Function {
  std::vector<Instr> instrs;
  std::vector<Block> blocks;
  std::vector<std::vector<Ref>> cold;
  std::map<int, Condition> detours;  // by cold list
  std::vector<Edge> exits;
  SlotSet changed_by_helpers;
  int guest_length = 0;
  int vector_size = 16;            // the largest; above 16, the function calls no helper
  bool hides_float_flags = false;  // it puts the host's float mode and flags back as it leaves
  bool rounds_to_nearest = false;  // though it is SPU code

  const Instr& operator[](Ref ref) const { return instrs[ref]; }
};

/// Whether each byte of a vector is sure to be all ones or all zeros.
inline bool has_whole_bytes(const Function& f, Ref ref, int depth = 6) {
  const Instr& instr = f[ref];
  const auto holds_for = [&](int i) {
    return depth > 0 && has_whole_bytes(f, instr.args[i], depth - 1);
  };
  if (instr.form == Form::constant) return prim::gt<s8>(V128{}, instr.constant) == instr.constant;
  if (instr.form == Form::copy || instr.form == Form::spread) return holds_for(0);
  if (instr.form != Form::primitive) return false;
  return prim::is_comparison(instr.op) ||
         (instr.op >= Op::and_ && instr.op <= Op::and_not && holds_for(0) && holds_for(1));
}

/// What a primitive gives for these operands. A scalar is the low host doubleword.
inline V128 evaluate(const Function& f, const Instr& instr, const std::array<V128, 3>& x) {
  const auto low = [&](int i) { return x[i].lanes<u64>()[0]; };
  return f[instr.args[0]].vector
             ? prim::evaluate(instr.op, instr.lane, x[0], x[1], x[2])
             : prim::evaluate_scalar(instr.op, instr.lane, low(0), low(1), low(2));
}

/// Calls `visit` on the code of each block and each edge, and on each cold list.
void for_each_list(Function& function, auto visit) {
  for (Block& block : function.blocks) {
    for (std::vector<Ref>* list : {&block.code, &block.taken.code, &block.next.code}) visit(*list);
  }
  for (Edge& exit : function.exits) visit(exit.code);
  for (std::vector<Ref>& list : function.cold) visit(list);
}

/// Removes the instructions and parameters that nothing observable depends on.
void remove_dead_code(Function& function);
/// Leaves a store to a slot to the exits that come before the next.
void sink_overwritten_slots(Function& function);
/// Moves what only exits and cold lists need into those.
void sink_cold_code(Function& function);

}  // namespace synth::jit

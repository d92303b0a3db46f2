// Appends to a Function. On the way it folds constants, shares equal values and hoists invariant
// ones out of the current loop, so there are no separate passes for those.
#pragma once

#include <memory_resource>
#include <unordered_map>
#include <utility>

#include "jit/ir.hpp"

namespace synth::jit {

class Builder {
 public:
  explicit Builder(Function& function) : function_(function) {}

  [[nodiscard]] Function& function() { return function_; }
  /// The reference is good until the next instruction is made.
  const Instr& operator[](Ref ref) const { return function_[ref]; }

  int add_block(float weight, int loop = -1);
  /// Goes on in `block`. Invariant values go to `preheader`, if there is one. Returns the pair
  /// before.
  std::pair<int, int> enter(int block, int preheader = -1);
  /// Goes on in a cold list, where no value is shared or hoisted. Returns the one before, or -1.
  int enter_cold(int list) { return std::exchange(cold_, list); }
  [[nodiscard]] bool is_cold() const { return cold_ >= 0; }
  [[nodiscard]] int block() const { return block_; }
  Ref add_parameter(int block, bool vector, u8 width = 64, int size = 16);

  Ref constant(u64 value);
  Ref constant(V128 value);
  /// The same constant as one of any Function.
  Ref constant_like(const Instr& other) {
    return other.vector ? constant(other.constant) : constant(other.scalar());
  }
  [[nodiscard]] bool is_constant(Ref ref) const { return function_[ref].form == Form::constant; }

  Ref primitive(Op op, Lane lane, Ref a, Ref b = none, Ref c = none);
  Ref table_load(Ref address, int offset, bool vector);
  /// One of the forms that move data between the parts of a vector. The result has `size` bytes.
  Ref rearrange(Form form, int size, Ref a, Ref b = none, int number = 0, Lane lane = {});
  /// Any other instruction, as given.
  Ref append(Instr instr);

  /// Form::repair. What `exact` builds goes in the cold list.
  Ref repair(Ref value, Ref mask, auto exact, Alarm alarm = Alarm::any) {
    if (alarm == Alarm::any && is_constant(mask))
      return function_[mask].constant.is_zero() ? value : exact();
    const int list = static_cast<int>(function_.cold.size());
    function_.cold.emplace_back();
    const int outer = enter_cold(list);
    const Ref repaired = exact();
    enter_cold(outer);
    return append({.form = Form::repair,
                   .vector = true,
                   .args = {value, mask, repaired},
                   .number = list,
                   .alarm = alarm});
  }

  /// Form::detour. What `other` builds goes in the cold list.
  Ref detour(Ref value, Ref flag, auto other) {
    const int list = static_cast<int>(function_.cold.size());
    function_.cold.emplace_back();
    function_.detours[list] = condition(flag);
    const int outer = enter_cold(list);
    const Ref found = other();
    enter_cold(outer);
    return append({.form = Form::detour, .args = {value, none, found}, .number = list});
  }

  /// Whether a value is made outside the current loop.
  [[nodiscard]] bool is_invariant(Ref ref) const {
    return ref == none || is_constant(ref) ||
           function_.blocks[function_[ref].block].loop != function_.blocks[block_].loop;
  }

  /// How many low bits of a scalar are sure to be zero.
  [[nodiscard]] int low_zeros(Ref ref) const;

  /// The comparison that holds when `flag` is not zero.
  Condition condition(Ref flag);

 private:
  using Key = std::array<u64, 3>;
  struct Hash {
    std::size_t operator()(const Key& key) const {
      return (key[0] * 0x9E3779B97F4A7C15 + key[1]) * 0xC2B2AE3D27D4EB4F + key[2];
    }
  };

  Ref intern(const Instr& instr);
  Ref share(Instr instr, bool may_hoist);
  Ref fold(const Instr& instr);
  // In simplify.cpp. They return an equal, cheaper value, or none.
  Ref simplify_scalar(const Instr& instr);
  Ref simplify_vector(const Instr& instr);
  Ref simplify_bitwise(const Instr& instr);
  Ref simplify_select(const Instr& instr);
  Ref simplify_masking(const Instr& instr);
  Ref lane_flag(const Instr& extract);
  Ref find_bit(Ref ref, int bit, int depth = 0);
  [[nodiscard]] bool is_negated_flag(const Instr& instr) const {
    return instr.is(Op::sub) && is_constant(instr.args[0]) &&
           function_[instr.args[0]].scalar() == 0 && function_[instr.args[1]].width <= 1;
  }
  [[nodiscard]] u8 width_of(const Instr& instr) const;

  Function& function_;
  int block_ = 0;
  int preheader_ = -1;
  int cold_ = -1;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<Key, Ref, Hash> known_{&arena_};
};

}  // namespace synth::jit

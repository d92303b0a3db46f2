#include "jit/induction.hpp"

#include <algorithm>

namespace synth::jit {
namespace {

/// Keeps sums and products of steps, and offsets within an unrolled body, far from overflow.
constexpr s64 max_step = s64{1} << 24;

std::optional<s64> small(s64 step) {
  return step >= -max_step && step <= max_step ? std::optional(step) : std::nullopt;
}

s64 signed_value(const Instr& constant) {
  return constant.vector ? static_cast<s32>(constant.constant.words[0])
                         : static_cast<s64>(constant.scalar());
}

}  // namespace

Ref Inductions::increment(Slot slot) const {
  if (body_.values[slot] == none) return none;
  const Instr& last = f_[body_.values[slot]];
  if (!last.is(Op::add) || last.lane != (last.vector ? Lane::u32 : Lane::u64)) return none;
  const Instr& first = f_[last.args[0]];
  const bool from_itself = first.form == Form::get && first.number == slot;
  return from_itself && f_[last.args[1]].form == Form::constant ? last.args[1] : none;
}

bool Inductions::invariant(Ref ref) {
  if (ref == none) return true;
  if (const auto it = invariant_.find(ref); it != invariant_.end()) return it->second;
  const Instr& instr = f_[ref];
  const bool result = instr.form == Form::constant ||
                      (instr.form == Form::get && !body_.writes[instr.number]) ||
                      (instr.form == Form::primitive && !prim::is_float(instr.lane) &&
                       std::ranges::all_of(instr.args, [&](Ref arg) { return invariant(arg); }));
  if (!result && instr.is(Op::and_) && f_[instr.args[1]].form == Form::constant) {
    const V128::Words mask = f_[instr.args[1]].constant.words;
    const u64 bits =
        instr.vector ? mask[0] | mask[1] | mask[2] | mask[3] : f_[instr.args[1]].scalar();
    return invariant_[ref] =
               bits < max_step && keeps_low_bits(instr.args[0], std::bit_ceil(bits + 1));
  }
  return invariant_[ref] = result;
}

bool Inductions::keeps_low_bits(Ref ref, u64 period) {
  const Instr& instr = f_[ref];
  if (invariant(ref)) return true;
  if (instr.form == Form::get) {
    const Ref constant = increment(instr.number);
    if (constant == none) return false;
    const V128::Words step = f_[constant].constant.words;
    return (instr.vector ? step[0] | step[1] | step[2] | step[3] : step[0]) % period == 0;
  }
  return instr.is(Op::add) && (!instr.vector || instr.lane == Lane::u32) &&
         f_[instr.args[0]].form == Form::get && keeps_low_bits(instr.args[0], period) &&
         keeps_low_bits(instr.args[1], period);
}

std::optional<s64> Inductions::step(Ref ref) {
  if (const auto it = steps_.find(ref); it != steps_.end()) return it->second;
  const std::optional<s64> found = invariant(ref) ? 0 : find_step(ref);
  return steps_[ref] = found ? small(*found) : std::nullopt;
}

s64 Inductions::limited(Ref value, s64 step, int bits, bool with_sign) {
  if (bits < 64)
    limits_.push_back({value, step, with_sign ? ~u64{0} << (bits - 1) : 0, u64{1} << bits});
  return step;
}

/// An operation between a moving value and a constant.
std::optional<s64> Inductions::scaled(const Instr& instr, s64 step) {
  const s64 constant = signed_value(f_[instr.args[1]]);
  if (instr.op == Op::mul && small(constant)) return step * constant;
  if (instr.op == Op::shl && constant >= 0 && constant < 24) return step * (s64{1} << constant);
  if (instr.op != Op::and_ || instr.vector) return std::nullopt;
  // A run of ones aligns the value below and wraps it above.
  const auto mask = static_cast<u64>(constant);
  const int low = std::countr_zero(mask);
  const int high = low + std::popcount(mask);
  if (low > 24 || high != 64 - std::countl_zero(mask) || step % (s64{1} << low) != 0)
    return std::nullopt;
  return limited(instr.args[0], step, high, false);
}

std::optional<s64> Inductions::find_step(Ref ref) {
  const Instr& instr = f_[ref];
  if (instr.form == Form::get) {
    const Ref constant = increment(instr.number);
    return constant != none ? std::optional(signed_value(f_[constant])) : std::nullopt;
  }
  if (instr.form != Form::primitive || (instr.vector && instr.lane != Lane::u32))
    return std::nullopt;
  const auto first = step(instr.args[0]);
  if (!first) return std::nullopt;
  switch (instr.op) {
    case Op::add:
    case Op::sub:
      if (const auto second = step(instr.args[1]))
        return *first + (instr.op == Op::add ? *second : -*second);
      return std::nullopt;
    case Op::extend:
      return limited(instr.args[0], *first, 8 * prim::size_of(instr.lane),
                     prim::is_signed(instr.lane));
    case Op::extract:
      if (instr.lane != Lane::u32 || signed_value(f_[instr.args[1]]) != 0) return std::nullopt;
      return limited(ref, *first, 32, false);
    default:
      if (instr.args[1] == none || f_[instr.args[1]].form != Form::constant) return std::nullopt;
      return scaled(instr, *first);
  }
}

}  // namespace synth::jit

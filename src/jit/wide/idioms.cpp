#include "jit/wide/idioms.hpp"

namespace synth::jit::wide {

std::optional<std::array<Ref, 2>> sign_of_difference(const LoopBody& body, Ref ref) {
  const Instr& shift = body[ref];
  if (!shift.is(Op::shr) || shift.vector || shift.lane != Lane::u64 ||
      body[shift.args[1]].form != Form::constant || body[shift.args[1]].scalar() != 63 ||
      !body[shift.args[0]].is(Op::sub))
    return std::nullopt;
  return std::array{body[shift.args[0]].args[0], body[shift.args[0]].args[1]};
}

std::optional<Extreme> Extreme::match(const LoopBody& body, Ref ref) {
  const Instr& instr = body[ref];
  const auto [first, second, third] = instr.args;
  if ((instr.is(Op::min) || instr.is(Op::max)) && !prim::is_float(instr.lane))
    return Extreme{instr.op, instr.lane, {first, second}, false};
  const auto compared = instr.is(Op::select) ? sign_of_difference(body, first) : std::nullopt;
  if (compared == std::array{second, third}) return Extreme{Op::min, Lane::s64, *compared, true};
  if (compared == std::array{third, second}) return Extreme{Op::max, Lane::s64, *compared, true};
  return std::nullopt;
}

std::optional<std::array<Ref, 2>> doubleword_sum(const LoopBody& body, Ref ref) {
  const Instr& total = body[ref];
  if ((!total.is(Op::add) && !total.is(Op::sub)) || total.lane != Lane::u32) return std::nullopt;
  const Instr& words = body[total.args[0]];
  // A carry is added as 1, or taken away as -1.
  const auto unmasked = [&](Ref x) {
    const Instr& instr = body[x];
    const bool is_masked = total.is(Op::add) && instr.is(Op::and_) &&
                           body[instr.args[1]].constant == prim::all<u32>(1);
    return is_masked ? instr.args[0] : x;
  };
  const Instr& moved = body[unmasked(total.args[1])];
  if (!words.is(Op::add) || words.lane != Lane::u32 || !moved.is(Op::shuffle) ||
      (total.is(Op::add) && unmasked(total.args[1]) == total.args[1]))
    return std::nullopt;
  const V128 control =
      body[moved.args[1]].constant & V128::of(0x8F8F8F8F, 0x80808080, 0x8F8F8F8F, 0x80808080);
  const Instr& carries = body[unmasked(moved.args[0])];
  const bool matches = control == V128::of(0x07060504, 0x80808080, 0x0F0E0D0C, 0x80808080) &&
                       carries.is(Op::gt) && carries.lane == Lane::u32 &&
                       carries.args[1] == total.args[0] &&
                       (carries.args[0] == words.args[0] || carries.args[0] == words.args[1]);
  return matches ? std::optional(std::array{words.args[0], words.args[1]}) : std::nullopt;
}

}  // namespace synth::jit::wide

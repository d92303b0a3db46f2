#include "jit/wide/idioms.hpp"

namespace synth::jit::wide {
namespace {

bool is_float_op(const Instr& instr, semantics::FloatOp op) {
  return instr.form == Form::guest_float && instr.number > 0 &&
         semantics::FloatKind::from(instr.number).op == op;
}

/// The operand of an operation on words with this constant, or none.
Ref under(const LoopBody& body, Ref ref, Op op, u32 constant) {
  if (ref == none) return none;
  const Instr& instr = body[ref];
  const bool matches = instr.is(op) && instr.vector &&
                       (op == Op::and_ || instr.lane == Lane::u32) &&
                       body[instr.args[1]].form == Form::constant &&
                       body[instr.args[1]].constant == prim::all<u32>(constant);
  return matches ? instr.args[0] : none;
}

/// The operands of an operation on words, or two nones.
std::array<Ref, 2> operands(const LoopBody& body, Ref ref, Op op) {
  if (ref == none || !body[ref].is(op) || !body[ref].vector || body[ref].lane != Lane::u32)
    return {none, none};
  return {body[ref].args[0], body[ref].args[1]};
}

/// What the two factors of a product each have under this operation.
std::array<Ref, 2> halves(const LoopBody& body, Ref product, Op op, u32 constant) {
  const auto [a, b] = operands(body, product, Op::mul);
  return {under(body, a, op, constant), under(body, b, op, constant)};
}

}  // namespace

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

std::optional<WordProduct> WordProduct::match(const LoopBody& body, Ref ref) {
  const auto [left, right] = operands(body, ref, Op::add);
  // On the SPU: (low * low + high(a) * b) + high(b) * a
  const auto [low, cross] = operands(body, left, Op::add);
  const auto is_cross = [&](Ref product, Ref a, Ref b) {
    const auto [x, y] = operands(body, product, Op::mul);
    return a != none && under(body, x, Op::and_, 0xFFFF0000) == a && y == b;
  };
  if (const auto [a, b] = halves(body, low, Op::and_, 0xFFFF);
      is_cross(cross, a, b) && is_cross(right, b, a))
    return WordProduct{{a, b}, none};
  // On VMX: low * low + ((the halves of a times those of b swapped, and the rest) << 16)
  const auto [a, b] = halves(body, left, Op::and_, 0xFFFF);
  const auto [both, rest] = operands(body, under(body, right, Op::shl, 16), Op::add);
  const auto [highs, lows] = operands(body, both, Op::add);
  const std::array<Ref, 2> swapped = halves(body, highs, Op::shr, 16);
  const bool is_swapped = under(body, swapped[1], Op::rotl, 16) == b ||
                          under(body, swapped[1], Op::rotl, 0xFFFFFFF0) == b;
  if (a == none || b == none || swapped[0] != a || !is_swapped ||
      halves(body, lows, Op::and_, 0xFFFF) != swapped)
    return std::nullopt;
  return WordProduct{{a, b}, rest};
}

Ref converted_integer(const LoopBody& body, Ref ref) {
  if (!is_float_op(body[ref], semantics::FloatOp::from_integer)) return none;
  const Instr& bits = body[body[ref].args[0]];
  return bits.is(Op::splat) && bits.lane == Lane::u64 ? bits.args[0] : none;
}

Ref integer_as_single(const LoopBody& body, Ref ref) {
  return is_float_op(body[ref], semantics::FloatOp::round)
             ? converted_integer(body, body[ref].args[0])
             : none;
}

}  // namespace synth::jit::wide

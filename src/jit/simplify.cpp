// The Builder's algebra. An operand that is constant has been moved to the right where it can be.
#include <algorithm>

#include "jit/builder.hpp"

namespace synth::jit {

u8 Builder::width_of(const Instr& instr) const {
  const auto width = [&](int i) { return function_[instr.args[i]].width; };
  const auto lane_bits = static_cast<u8>(8 * prim::size_of(instr.lane));
  if (prim::is_comparison(instr.op)) return 1;
  const bool by_constant = instr.args[1] != none && is_constant(instr.args[1]);
  const int count = by_constant ? static_cast<int>(function_[instr.args[1]].scalar() % 64) : 0;
  switch (instr.op) {
    case Op::and_: return std::min(width(0), width(1));
    case Op::and_not: return width(0);
    case Op::or_:
    case Op::xor_: return std::max(width(0), width(1));
    case Op::select: return std::max(width(1), width(2));
    case Op::min:
    case Op::max: return std::max(width(0), width(1));
    case Op::shl: return by_constant ? std::min(width(0) + count, 64) : 64;
    case Op::shr: return prim::is_signed(instr.lane) ? 64 : std::max(width(0) - count, 0);
    case Op::extend: return prim::is_signed(instr.lane) ? 64 : lane_bits;
    case Op::extract: return lane_bits;
    default: return 64;
  }
}

int Builder::low_zeros(Ref ref) const {
  const Instr& instr = function_[ref];
  if (instr.form == Form::constant) return std::countr_zero(instr.scalar());
  if (instr.is(Op::extend))
    return std::min(low_zeros(instr.args[0]), 8 * prim::size_of(instr.lane));
  if (instr.form != Form::primitive || instr.args[1] == none || !is_constant(instr.args[1]))
    return 0;
  if (instr.op == Op::shl) return static_cast<int>(function_[instr.args[1]].scalar() % 64);
  if (instr.op == Op::mul) return low_zeros(instr.args[1]);
  return instr.op == Op::and_ ? std::max(low_zeros(instr.args[0]), low_zeros(instr.args[1])) : 0;
}

/// The flag or the constant that ends up in this bit, as when code takes a condition register
/// apart.
Ref Builder::find_bit(Ref ref, int bit, int depth) {
  constexpr int most_depth = 8;
  const Instr instr = function_[ref];
  if (bit < 0 || bit >= instr.width) return constant(u64{0});
  if (instr.form == Form::constant) return constant((instr.scalar() >> bit) & 1);
  if (instr.width == 1 && depth > 0) return ref;
  if (instr.form != Form::primitive || depth == most_depth) return none;
  const auto inner = [&](int arg, int at) { return find_bit(instr.args[arg], at, depth + 1); };
  if (instr.op == Op::extend) return bit < 8 * prim::size_of(instr.lane) ? inner(0, bit) : none;
  if (instr.op == Op::or_) {
    const Ref a = inner(0, bit);
    const Ref b = a != none ? inner(1, bit) : none;
    const Ref zero = constant(u64{0});
    return b == zero ? a : a == zero ? b : none;
  }
  if (instr.args[1] == none || !is_constant(instr.args[1])) return none;
  const u64 value = function_[instr.args[1]].scalar();
  const int count = static_cast<int>(value % 64);
  if (instr.op == Op::and_) return ((value >> bit) & 1) != 0 ? inner(0, bit) : constant(u64{0});
  if (instr.op == Op::shl) return inner(0, bit - count);
  return instr.op == Op::shr && instr.lane == Lane::u64 ? inner(0, bit + count) : none;
}

/// The rules that hold for scalars and vectors alike.
Ref Builder::simplify_bitwise(const Instr& instr) {
  const auto [a, b, c] = instr.args;
  const Op op = instr.op;
  if (b == none || prim::is_float(instr.lane)) return none;
  const auto zero = [&] { return instr.vector ? constant(V128{}) : constant(u64{0}); };
  if (a == b && (op == Op::and_ || op == Op::or_)) return a;
  if (a == b && (op == Op::xor_ || op == Op::sub || op == Op::and_not)) return zero();
  if (!is_constant(b)) return none;
  const V128 value = function_[b].constant;
  if (value.is_zero()) {
    if (op == Op::and_ || op == Op::mul) return b;
    if (op == Op::add || op == Op::sub || op == Op::or_ || op == Op::xor_ || op == Op::and_not ||
        op == Op::shl || op == Op::shr || op == Op::rotl) {
      return a;
    }
  }
  if (op == Op::or_ && (instr.vector ? (~value).is_zero() : ~function_[b].scalar() == 0)) return b;
  if (op == Op::sub) return primitive(Op::add, instr.lane, a, primitive(op, instr.lane, zero(), b));
  if (op == Op::and_not) {
    return primitive(Op::and_, Lane::u64, a,
                     instr.vector ? constant(~value) : constant(~value.lanes<u64>()[0]));
  }
  const Instr inner = function_[a];
  if ((op == Op::add || op == Op::and_ || op == Op::or_ || op == Op::xor_) && inner.is(op) &&
      inner.lane == instr.lane && is_constant(inner.args[1])) {
    return primitive(op, instr.lane, inner.args[0], primitive(op, instr.lane, inner.args[1], b));
  }
  return none;
}

/// a > b ? a : b, and the like
Ref Builder::simplify_select(const Instr& instr) {
  const auto [flag, a, b] = instr.args;
  const Instr test = function_[flag];
  if (a == b) return a;
  if (instr.vector && is_constant(flag) && (test.constant.is_zero() || (~test.constant).is_zero()))
    return test.constant.is_zero() ? b : a;
  if (instr.vector && test.is(Op::xor_) && is_constant(test.args[1]) &&
      (~function_[test.args[1]].constant).is_zero())
    return primitive(Op::select, instr.lane, test.args[0], b, a);
  if ((!test.is(Op::gt) && !test.is(Op::ge)) || prim::is_float(test.lane)) return none;
  if (test.args[0] == a && test.args[1] == b) return primitive(Op::max, test.lane, a, b);
  return test.args[0] == b && test.args[1] == a ? primitive(Op::min, test.lane, a, b) : none;
}

/// b ^ ((a ^ b) & -flag) is how code without a select instruction picks a or b.
Ref Builder::simplify_masking(const Instr& instr) {
  for (const int side : {0, 1}) {
    const Ref b = instr.args[side];
    const Instr masked = function_[instr.args[1 - side]];
    for (int inner = 0; inner < 2 && masked.is(Op::and_); ++inner) {
      const Instr both = function_[masked.args[inner]];
      const Instr mask = function_[masked.args[1 - inner]];
      if (!both.is(Op::xor_) || !is_negated_flag(mask)) continue;
      // A constant may have been folded into another.
      if (both.args[0] != b && both.args[1] != b && !is_constant(b)) continue;
      const Ref a = both.args[0] == b   ? both.args[1]
                    : both.args[1] == b ? both.args[0]
                                        : primitive(Op::xor_, Lane::u64, masked.args[inner], b);
      return primitive(Op::select, Lane::u64, mask.args[1], a, b);
    }
  }
  return none;
}

/// One word of a comparison of words, as a comparison of scalars.
Ref Builder::lane_flag(const Instr& extract) {
  if (!extract.is(Op::extract) || extract.lane != Lane::u32) return none;
  const Instr test = function_[extract.args[0]];
  if (test.form != Form::primitive || !prim::is_comparison(test.op) ||
      (test.lane != Lane::u32 && test.lane != Lane::s32))
    return none;
  const auto word = [&](Ref vector) {
    return primitive(Op::extend, test.lane,
                     primitive(Op::extract, Lane::u32, vector, extract.args[1]));
  };
  const Ref a = word(test.args[0]);
  return primitive(test.op, prim::integer_lane(8, prim::is_signed(test.lane)), a,
                   word(test.args[1]));
}

Ref Builder::simplify_scalar(const Instr& instr) {
  if (const Ref simpler = simplify_bitwise(instr); simpler != none) return simpler;
  const auto [a, b, c] = instr.args;
  const Instr first = function_[a];
  if (instr.op == Op::select && is_constant(a)) return first.scalar() != 0 ? b : c;
  if (instr.op == Op::select) return simplify_select(instr);
  if (const Ref picked = instr.op == Op::xor_ ? simplify_masking(instr) : none; picked != none)
    return picked;
  if (instr.op == Op::or_) {
    const Instr second = function_[b];
    const Instr& greater = first.is(Op::gt) ? first : second;
    const Instr& equal = first.is(Op::gt) ? second : first;
    if (greater.is(Op::gt) && equal.is(Op::eq) &&
        std::ranges::is_permutation(greater.args, equal.args))
      return primitive(Op::ge, greater.lane, greater.args[0], greater.args[1]);
  }
  if (instr.op == Op::extend && prim::is_signed(instr.lane) && is_negated_flag(first)) return a;
  if (instr.op == Op::extend) {
    const int bits = 8 * prim::size_of(instr.lane);
    const bool fits = first.width + (prim::is_signed(instr.lane) ? 1 : 0) <= bits;
    return bits == 64 || fits || (first.is(Op::extend) && first.lane == instr.lane) ? a : none;
  }
  if (b == none || !is_constant(b)) return none;
  const u64 value = function_[b].scalar();
  if (const Ref flag =
          (instr.op == Op::eq || instr.op == Op::ne) && value == 0 ? lane_flag(first) : none;
      flag != none)
    return instr.op == Op::ne ? flag : primitive(Op::xor_, Lane::u64, flag, constant(u64{1}));
  if (instr.width == 1 && (instr.op == Op::and_ || instr.op == Op::shr) && first.width > 1) {
    if (const Ref bit = find_bit(a, instr.op == Op::shr ? static_cast<int>(value % 64) : 0);
        bit != none)
      return bit;
  }
  // The sign of a sum with a constant is a comparison, and is spelt as the others are.
  if (instr.op == Op::shr && value == 63 && first.is(Op::add) && is_constant(first.args[1])) {
    const Ref other = constant(0 - function_[first.args[1]].scalar());
    const Instr difference{
        Form::primitive, Op::sub, Lane::u64, false, {first.args[0], other, none}};
    return primitive(Op::shr, instr.lane, share(difference, true), b);
  }
  if (instr.op == Op::and_ && std::countr_one(value) >= first.width) return a;
  if (instr.op == Op::and_ && low_zeros(a) < 64 && (~value >> low_zeros(a)) == 0) return a;
  if (instr.op == Op::ne && value == 0 && first.width <= 1) return a;
  if (instr.op == Op::and_ && value == 0xFFFFFFFF) return primitive(Op::extend, Lane::u32, a);
  if (std::has_single_bit(value) &&
      (instr.op == Op::mul || (instr.op == Op::div && instr.lane == Lane::u64))) {
    const Ref count = constant(static_cast<u64>(std::countr_zero(value)));
    return primitive(instr.op == Op::mul ? Op::shl : Op::shr, Lane::u64, a, count);
  }
  if (instr.op == Op::xor_ && value == 1 && first.form == Form::primitive &&
      prim::is_comparison(first.op)) {
    constexpr std::array opposite{Op::ne, Op::eq, Op::ge, Op::gt};  // with the operands swapped
    return primitive(opposite[static_cast<int>(first.op) - static_cast<int>(Op::eq)], first.lane,
                     first.args[1], first.args[0]);
  }
  return none;
}

Ref Builder::simplify_vector(const Instr& instr) {
  const auto [a, b, c] = instr.args;
  const Instr first = function_[a];
  if (instr.op == Op::extract) {
    const bool repeated = first.is(Op::splat) && first.lane == instr.lane;
    return repeated ? primitive(Op::extend, instr.lane, first.args[0]) : none;
  }
  if (instr.op == Op::select) return simplify_select(instr);
  if (instr.op == Op::narrow && first.is(Op::widen)) return first.args[0];
  if (const Ref simpler = simplify_bitwise(instr); simpler != none) return simpler;
  if (b == none) return none;
  if (instr.op == Op::gt && instr.lane == Lane::s32 && is_constant(a) && first.constant.is_zero())
    return primitive(Op::shr, Lane::s32, b, constant(prim::all<u32>(31)));
  const auto control_of = [&](const Instr& shuffle) {
    return shuffle.is(Op::shuffle) && is_constant(shuffle.args[1])
               ? std::optional(function_[shuffle.args[1]].constant)
               : std::nullopt;
  };
  const auto zeroed = [](V128 control) { return prim::gt<s8>(V128{}, control); };
  const auto control = control_of(first);
  if (const auto other = control_of(function_[b]);
      instr.op == Op::or_ && control && other && first.args[0] == function_[b].args[0] &&
      (~(zeroed(*control) | zeroed(*other))).is_zero()) {
    return primitive(Op::shuffle, Lane::u8, first.args[0],
                     constant(prim::select(zeroed(*control), *other, *control)));
  }
  if (!is_constant(b)) return none;
  const V128 value = function_[b].constant;
  if (instr.op == Op::and_ && (~value).is_zero()) return a;
  if (instr.op == Op::and_ && control && zeroed(value) == value)
    return primitive(Op::shuffle, Lane::u8, first.args[0], constant(*control | ~value));
  if (instr.op == Op::shuffle) {
    if (first.is(Op::shuffle) && is_constant(first.args[1])) {
      const V128 both =
          prim::shuffle(function_[first.args[1]].constant, value) | (value & prim::all<u8>(0x80));
      return primitive(Op::shuffle, instr.lane, first.args[0], constant(both));
    }
    if (first.is(Op::or_) && control_of(function_[first.args[0]]) &&
        control_of(function_[first.args[1]])) {
      const Ref left = primitive(Op::shuffle, instr.lane, first.args[0], b);
      return primitive(Op::or_, first.lane, left,
                       primitive(Op::shuffle, instr.lane, first.args[1], b));
    }
    if (prim::sign_bits(value) == 0xFFFF) return constant(V128{});
    if ((value & prim::all<u8>(0x8F)) == V128::bytes([](int byte) { return byte ^ 3; })) return a;
  }
  return none;
}

}  // namespace synth::jit

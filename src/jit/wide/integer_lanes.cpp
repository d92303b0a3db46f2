// 64-bit integers in smaller lanes. The low bits of most results follow from the low bits of their
// operands. Comparisons and right shifts need operands that fit whole.
#include <algorithm>

#include "jit/wide/lanes.hpp"

namespace synth::jit::wide {
namespace {

namespace p = prim;

bool is_bitwise(const Instr& instr) {
  return instr.form == Form::primitive && instr.op >= Op::and_ && instr.op <= Op::and_not;
}

}  // namespace

Ref Lanes::integers(Ref ref, int needed) {
  const auto known = integers_.lower_bound({ref, needed});
  if (known != integers_.end() && known->first.first == ref) return known->second;
  const Ref computed = compute_integers(ref, needed);
  return integers_[{ref, needed}] = computed;
}

Ref Lanes::counter(const Int& first, u64 step) {
  const Ref ahead = join(bytes(plain_), [&](int part) {
    V128::Lanes<u8> image;
    for (int i = 0; i < 16; ++i) image[i] = step * ((16 * part + i) / size_) >> 8 * (i % size_);
    return b_.constant(V128::from(image));
  });
  return b_.primitive(Op::add, plain_, repeat((first + done() * step).in(b_)), ahead);
}

Ref Lanes::compute_integers(Ref ref, int needed) {
  const Instr& instr = body_[ref];
  const auto [a, b, c] = instr.args;
  if (body_.inductions.invariant(ref)) return repeat(entry_.first_value(ref));
  if (instr.form == Form::get) {
    const Carried* carried = dependences_.find(instr.number);
    if (carried != nullptr) return state_of(*carried);
    const auto step = static_cast<s64>(body_[body_.inductions.increment(instr.number)].scalar());
    return counter({b_, entry_.initial(instr.number)}, step / factor_);
  }
  if (instr.form == Form::load) {
    const int step = dependences_.step_of(ref);
    const int source = dependences_.forwarded[step];
    if (source < 0) return load(step, instr.lane);
    return extend({Form::primitive, Op::extend, instr.lane, false, {body_.steps[source].value}},
                  needed);
  }
  if (const auto extreme = Extreme::match(body_, ref)) {
    const auto [x, y] = extreme->operands;
    return b_.primitive(extreme->op, lane_for(*extreme), integers(x, bits_), integers(y, bits_));
  }
  if (p::is_comparison(instr.op) || (size_ < 8 && sign_of_difference(body_, ref)))
    return b_.primitive(Op::and_, Lane::u64, mask(ref, size_), repeat(b_.constant(u64{1})));
  if (is_bitwise(instr)) {
    // A mask makes the bits above it right, whatever they were.
    const int kept = instr.op == Op::and_ && body_[b].form == Form::constant
                         ? std::min<int>(needed, body_[b].width)
                         : needed;
    return b_.primitive(instr.op, Lane::u64, integers(a, kept), integers(b, needed));
  }
  switch (instr.op) {
    case Op::add:
    case Op::sub:
    case Op::mul: return b_.primitive(instr.op, plain_, integers(a, needed), integers(b, needed));
    case Op::select:
      return b_.primitive(Op::select, Lane::u64, mask(a, size_), integers(b, needed),
                          integers(c, needed));
    case Op::extend: return extend(instr, needed);
    case Op::shl:
    case Op::shr:
    case Op::rotl: return shift(instr, needed);
    case Op::extract: {
      const bool narrows = body_[a].is(Op::narrow);
      if (instr.lane != (narrows ? Lane::u32 : Lane::u64) ||
          (narrows && !is_single(body_[a].args[0])))
        throw Unwidenable();
      return resize(narrows ? value(body_[a].args[0], Lane::f32) : value(a, Lane::f64), instr.lane,
                    size_);
    }
    default: throw Unwidenable();
  }
}

Ref Lanes::extend(const Instr& instr, int needed) {
  const Ref x = instr.args[0];
  const int own = 8 * p::size_of(instr.lane);
  if (own >= needed) return integers(x, needed);
  if (body_[x].form == Form::load && 8 * p::size_of(body_[x].lane) == own &&
      dependences_.forwarded[dependences_.step_of(x)] < 0)
    return load(dependences_.step_of(x), instr.lane);
  if (!p::is_signed(instr.lane))
    return b_.primitive(Op::and_, Lane::u64, integers(x, own),
                        repeat(b_.constant((u64{1} << own) - 1)));
  // Flipping the sign and taking it away again needs no shift, which some lanes lack.
  const Ref sign = repeat(b_.constant(u64{1} << (own - 1)));
  const Ref low =
      b_.primitive(Op::and_, Lane::u64, integers(x, own), repeat(b_.constant((u64{1} << own) - 1)));
  return b_.primitive(Op::sub, plain_, b_.primitive(Op::xor_, Lane::u64, low, sign), sign);
}

Ref Lanes::shift(const Instr& instr, int needed) {
  const auto [x, distance, unused] = instr.args;
  const bool is_fixed = body_[distance].form == Form::constant;
  const int most = is_fixed ? static_cast<int>(body_[distance].scalar() % 64) : 63;
  const Ref count =
      b_.primitive(Op::and_, Lane::u64, integers(distance, 6), repeat(b_.constant(u64{63})));
  if (instr.op == Op::shl) return b_.primitive(Op::shl, plain_, integers(x, needed), count);
  if (size_ == 8) return b_.primitive(instr.op, instr.lane, integers(x, 64), count);
  if (instr.op == Op::rotl) {
    // A word is rotated in both halves of a register.
    const Instr& both = body_[x];
    const Instr& high = body_[both.is(Op::or_) ? both.args[1] : x];
    const bool is_word = size_ == 4 && both.is(Op::or_) && high.is(Op::shl) &&
                         body_[high.args[1]].form == Form::constant &&
                         body_[high.args[1]].scalar() == 32 && body_[both.args[0]].width <= 32 &&
                         integers(both.args[0], 32) == integers(high.args[0], 32);
    if (!is_word) throw TooNarrow();
    return b_.primitive(Op::rotl, plain_, integers(both.args[0], 32), count);
  }
  if (needed + most <= bits_)
    return b_.primitive(Op::shr, plain_, integers(x, needed + most), count);
  const bool fills_with_sign = !fits(x, bits_, false);
  if (fills_with_sign &&
      (!fits(x, bits_, true) || (!p::is_signed(instr.lane) && needed + most > 64)))
    throw TooNarrow();
  return b_.primitive(Op::shr, p::integer_lane(size_, fills_with_sign), integers(x, bits_), count);
}

bool Lanes::fits(Ref ref, int bits, bool with_sign) {
  if (bits >= 64 || body_[ref].width + (with_sign ? 1 : 0) <= bits) return true;
  const std::tuple key{ref, bits, with_sign};
  if (const auto known = fits_.find(key); known != fits_.end()) return known->second;
  const bool found = bits > 0 && find_fit(ref, bits, with_sign);
  return fits_[key] = found;
}

bool Lanes::find_fit(Ref ref, int bits, bool with_sign) {
  const Instr& instr = body_[ref];
  const auto [a, b, c] = instr.args;
  const auto both = [&](Ref x, Ref y, int most) {
    return fits(x, most, with_sign) && fits(y, most, with_sign);
  };
  const Carried* carried = instr.form == Form::get ? dependences_.find(instr.number) : nullptr;
  const auto is_within = [&](Ref value) {
    return p::gt(u64{1} << bits, Int(b_, value) + (with_sign ? u64{1} << (bits - 1) : 0));
  };
  // An extreme fits if its first value and its terms do, and each step asks that of both.
  if (body_.inductions.invariant(ref) ||
      (carried != nullptr && (carried->op == Op::min || carried->op == Op::max)))
    return entry_.assume([&] { return is_within(entry_.first_value(ref)); });
  if (instr.form == Form::get && bits >= 31 && body_.inductions.step(ref)) {
    return entry_.assume([&] {
      const Ref first = entry_.first_value(ref);
      return is_within(first) &
             is_within(entry_.plan.advanced(instr.number, first, entry_.plan.count));
    });
  }
  if (instr.form == Form::load && instr.lane == Lane::u64) {
    const int source = dependences_.forwarded[dependences_.step_of(ref)];
    return source >= 0 && fits(body_.steps[source].value, bits, with_sign);
  }
  if (instr.form != Form::primitive) return false;
  if (const auto extreme = Extreme::match(body_, ref))
    return both(extreme->operands[0], extreme->operands[1], bits);
  if (is_bitwise(instr))
    return both(a, b, bits) || (instr.op == Op::and_ && !with_sign && fits(b, bits, false));
  const int count =
      b != none && body_[b].form == Form::constant ? static_cast<int>(body_[b].scalar() % 64) : -1;
  switch (instr.op) {
    case Op::extend:
      return with_sign && p::is_signed(instr.lane) && 8 * p::size_of(instr.lane) <= bits;
    case Op::select: return both(b, c, bits);
    case Op::add: return both(a, b, bits - 1);
    case Op::sub: return with_sign && both(a, b, bits - 1);
    case Op::mul: return both(a, b, bits / 2);
    case Op::shl: return count >= 0 && fits(a, bits - count, with_sign);
    case Op::shr:
      if (count < 0 || bits + count >= 64)
        return count >= 0 && with_sign && p::is_signed(instr.lane);
      return with_sign && p::is_signed(instr.lane)
                 ? fits(a, bits + count, true)
                 : fits(a, bits + count - (with_sign ? 1 : 0), false);
    default: return false;
  }
}

Lane Lanes::lane_for(std::array<Ref, 2> operands, Lane lane) {
  if (size_ == 8) return lane;
  // What does not change goes last, so that nothing is assumed of it in vain.
  if (body_[operands[0]].form == Form::get) std::swap(operands[0], operands[1]);
  for (const bool with_sign : {p::is_signed(lane), !p::is_signed(lane)}) {
    if (fits(operands[0], bits_, with_sign) && fits(operands[1], bits_, with_sign))
      return p::integer_lane(size_, with_sign && p::is_signed(lane));
  }
  throw TooNarrow();
}

Lane Lanes::lane_for(const Extreme& extreme) {
  const Lane lane = lane_for(extreme.operands, extreme.lane);
  const auto is_small = [&](Ref ref) { return fits(ref, 62, true); };
  if (extreme.by_difference && size_ == 8 && !std::ranges::all_of(extreme.operands, is_small))
    throw Unwidenable();
  return lane;
}

Ref Lanes::mask(Ref flag, int size) {
  if (const auto known = masks_.find({flag, size}); known != masks_.end()) return known->second;
  const Ref computed = compute_mask(flag, size);
  return masks_[{flag, size}] = computed;
}

Ref Lanes::compute_mask(Ref flag, int size) {
  const Instr& instr = body_[flag];
  const auto [a, b, c] = instr.args;
  const Lane signed_lane = p::integer_lane(size_, true);
  const auto compare = [&](Op op, Lane lane, std::array<Ref, 2> operands) {
    const Lane own = lane_for(operands, lane);
    return resize(b_.primitive(op, own, integers(operands[0], bits_), integers(operands[1], bits_)),
                  signed_lane, size);
  };
  if (is_bitwise(instr) && body_[a].width <= 1 && body_[b].width <= 1)
    return b_.primitive(instr.op, Lane::u64, mask(a, size), mask(b, size));
  if (instr.form == Form::constant) return b_.constant(instr.scalar() != 0 ? ~V128{} : V128{});
  if (const auto operands = size_ < 8 ? sign_of_difference(body_, flag) : std::nullopt)
    return compare(Op::gt, Lane::s64, {(*operands)[1], (*operands)[0]});
  if (instr.form == Form::primitive && p::is_comparison(instr.op)) {
    const bool is_swapped = body_[b].is(Op::sign_bits);
    const Instr& bits = body_[is_swapped ? b : a];
    if (!bits.is(Op::sign_bits)) return compare(instr.op, instr.lane, {a, b});
    const Ref holds = float_mask(bits.args[0], size);
    return instr.op == Op::ne ? holds : (~Vec(b_, holds)).in(b_);
  }
  if (!fits(flag, bits_, false) && !fits(flag, bits_, true)) throw TooNarrow();
  return resize(b_.primitive(Op::ne, plain_, integers(flag, bits_), b_.constant(V128{})),
                signed_lane, size);
}

}  // namespace synth::jit::wide

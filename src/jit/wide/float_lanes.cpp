// The PPE's floating-point registers, in lanes of singles wherever they hold singles.
#include "jit/wide/lanes.hpp"

namespace synth::jit::wide {
namespace {

namespace p = prim;
using semantics::FloatKind;
using semantics::FloatOp;

/// fneg, fabs or fnabs.
bool changes_sign(const LoopBody& body, const Instr& instr) {
  if (instr.form != Form::primitive || instr.op < Op::and_ || instr.op > Op::xor_) return false;
  const Instr& mask = body[instr.args[1]];
  return mask.form == Form::constant &&
         mask.constant == (instr.op == Op::and_ ? ~signs<f64>() : signs<f64>());
}

}  // namespace

bool Lanes::is_single(Ref ref) {
  if (const auto known = singles_.find(ref); known != singles_.end()) return known->second;
  singles_[ref] = true;  // a chain holds singles if it starts with one and keeps to them
  const bool found = find_single(ref);
  return singles_[ref] = found;
}

bool Lanes::find_single(Ref ref) {
  const Instr& instr = body_[ref];
  const auto starts_single = [&] {
    const Vec first(b_, entry_.first_value(ref));
    return entry_.assume_all([&] { return fits_single(first); });
  };
  if (body_.inductions.invariant(ref)) return starts_single();
  if (instr.form == Form::get) {
    const Carried* carried = dependences_.find(instr.number);
    if (carried == nullptr || body_[carried->next].form != Form::guest_float) throw Unwidenable();
    if (is_single(carried->next) && !starts_single()) throw Unwidenable();
    return is_single(carried->next);
  }
  if (instr.form == Form::guest_float) return FloatKind::from(instr.number).single;
  if (instr.form == Form::choose || instr.is(Op::select))
    return is_single(instr.args[1]) && is_single(instr.args[2]);
  return instr.is(Op::widen) || (changes_sign(body_, instr) && is_single(instr.args[0]));
}

Ref Lanes::uniform_float(Ref value, Lane lane) {
  if (lane == Lane::f64) return value;
  if (b_.is_constant(value)) return b_.constant(p::narrow(b_[value].constant));
  return entry_.ahead([&] {
    if (!entry_.assume_all([&] { return fits_single({b_, value}); })) throw Unwidenable();
    return p::to_single(Vec(b_, value)).in(b_);
  });
}

Ref Lanes::lower(Ref ref, Lane lane) {
  const Instr& instr = body_[ref];
  const auto [a, b, c] = instr.args;
  const int size = p::size_of(lane);
  if (bytes(lane) > request_.vector_size) throw TooNarrow();
  if (body_.inductions.invariant(ref))
    return spread(uniform_float(entry_.first_value(ref), lane), bytes(lane));
  if (lane == Lane::f64 && is_single(ref)) {
    const Ref single = value(ref, Lane::f32);
    floats_.refuse_signalling<f32>({b_, single});
    return resize(single, Lane::f32, 8);
  }
  if (instr.form == Form::get) return state_of(*dependences_.find(instr.number));
  if (instr.form == Form::guest_float) return arithmetic(ref, lane);
  if (changes_sign(body_, instr)) {
    const V128 sign = lane == Lane::f32 ? signs<f32>() : signs<f64>();
    return b_.primitive(instr.op, Lane::u64, value(a, lane),
                        b_.constant(instr.op == Op::and_ ? ~sign : sign));
  }
  if (in_chain()) throw Unwidenable();
  if (instr.form == Form::choose || instr.is(Op::select)) {
    const Ref chosen = instr.form == Form::choose ? mask(a, size) : float_mask(a, size);
    return b_.primitive(Op::select, Lane::u64, chosen, value(b, lane), value(c, lane));
  }
  const Instr& bits = instr.is(Op::widen) ? body_[a] : instr;
  if (!bits.is(Op::splat) || p::size_of(bits.lane) != size) throw Unwidenable();
  if (size > size_) throw TooNarrow();
  return resize(integers(bits.args[0], 8 * size), plain_, size);
}

/// Integers below 2^51 lie in the fraction of a double near 2^52.
Ref Lanes::convert(Ref ref) {
  const FloatOp op = FloatKind::from(body_[ref].number).op;
  if (op > FloatOp::to_int64_truncated || in_chain()) throw Unwidenable();
  const V128 bias = p::all<f64>(0x1.8p52);
  if (op == FloatOp::from_integer) {
    const Vec x(b_, value(body_[ref].args[0], Lane::f64));
    if (b_.is_constant(x.in(b_))) throw Unwidenable();
    const V128 fraction = p::all<u64>((u64{1} << 52) - 1);
    const Vec raised = p::add<u64>(x, p::all<u64>(u64{1} << 51));
    give_up_if(p::ne<u32>(p::and_not(raised, fraction), V128{}));
    return p::sub<f64>(raised | p::all<f64>(0x1p52), bias).in(b_);
  }
  const Vec x = operands_of(ref, Lane::f64, bytes(Lane::f64))[0];
  const Vec is_small = p::gt<f64>(p::all<f64>(0x1p50), magnitude<f64>(x));
  give_up_if(~is_small);
  const Vec size = magnitude<f64>(x);
  const Vec nearest = p::add<f64>(size, bias);  // inexact just when the guest's conversion is
  const Vec whole =
      p::add<u64>(p::sub<u64>(nearest, bias), p::gt<f64>(p::sub<f64>(nearest, bias), size));
  const Vec is_negative = p::gt<f64>(V128{}, x);
  return p::sub<u64>(whole ^ is_negative, is_negative).in(b_);
}

Ref Lanes::arithmetic(Ref ref, Lane lane) {
  const Instr& instr = body_[ref];
  const FloatOp op = FloatKind::from(instr.number).op;
  if (op > FloatOp::round) return convert(ref);
  if (const Ref word = integer_as_single(body_, ref); is_word(word) && !in_chain()) {
    Vec words(b_, resize(integers(word, 32), plain_, 4));
    if (body_.conditions.contains(ref))
      words = words & Vec(b_, lanes_where(body_.conditions.at(ref), 4));
    if (b_[words.in(b_)].size < bytes(lane)) throw Unwidenable();
    const Vec single = p::to_float(words);
    floats_.take_as_whole_numbers(single);
    return single.in(b_);
  }
  if (op == FloatOp::round) {
    const Vec x = operands_of(ref, Lane::f64, bytes(Lane::f64))[0];
    const Vec single = in_chain() ? p::to_single(x) : Vec(b_, resize(x.in(b_), Lane::f64, 4));
    const Ref was_zero = p::eq<f64>(x, V128{}).in(b_);
    floats_.refuse_signalling<f64>(x);
    floats_.check_rounded(single, {b_, in_chain() ? was_zero : resize(was_zero, Lane::s64, 4)});
    return single.in(b_);
  }
  for (const Ref arg : instr.args) {
    if (lane == Lane::f32 && !is_single(arg)) throw Unwidenable();
  }
  const Floats::Operands operands = operands_of(ref, lane, bytes(lane));

  return (lane == Lane::f32 ? floats_.ppe<f32>(op, operands, propagates(ref))
                            : floats_.ppe<f64>(op, operands, propagates(ref)))
      .in(b_);
}

void Lanes::compute_effect(Ref ref) {
  const Instr& instr = body_[ref];
  if (instr.form != Form::guest_float) throw Unwidenable();
  if (is_word(converted_integer(body_, ref))) return;  // it is exact
  if (instr.number > 0) {
    value(ref, own_lane(ref, ref));
    return;
  }
  const Lane lane = own_lane(instr.args[0], instr.args[1]);
  for (const Vec& x : operands_of(ref, lane, bytes(lane))) {
    lane == Lane::f32 ? floats_.check_compared<f32>(x, instr.number == -2)
                      : floats_.check_compared<f64>(x, instr.number == -2);
  }
}

Ref Lanes::float_mask(Ref ref, int size) {
  const Instr& instr = body_[ref];
  const auto [a, b, c] = instr.args;
  if (instr.form == Form::constant) return b_.constant(instr.constant);
  if (instr.is(Op::or_))
    return b_.primitive(Op::or_, Lane::u64, float_mask(a, size), float_mask(b, size));
  if (instr.form != Form::primitive || !p::is_comparison(instr.op) || instr.lane != Lane::f64)
    throw Unwidenable();
  const Lane lane = own_lane(a, b);
  return resize(b_.primitive(instr.op, lane, value(a, lane), value(b, lane)),
                p::integer_lane(p::size_of(lane), true), size);
}

}  // namespace synth::jit::wide

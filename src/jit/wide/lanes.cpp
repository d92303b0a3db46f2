// Memory and carried registers.
#include "jit/wide/lanes.hpp"

#include <algorithm>

namespace synth::jit::wide {
namespace {

namespace p = prim;

bool has_doubles(const LoopBody& body) {
  return std::ranges::any_of(body.function.blocks[0].code, [&](Ref ref) {
    const auto kind = semantics::FloatKind::from(body[ref].number);
    return body[ref].form == Form::guest_float && body[ref].number > 0 &&
           (!kind.single || kind.op == semantics::FloatOp::round) &&
           converted_integer(body, ref) == none && integer_as_single(body, ref) == none;
  });
}

bool is_extreme(Op op) { return op == Op::min || op == Op::max; }

}  // namespace

int Lanes::least_size(LoopBody& body) {
  int size = std::ranges::any_of(body.function.instrs, &Instr::vector) ? 4 : 1;
  for (const LoopBody::Step& step : body.steps) {
    if (body.inductions.step(step.access.address) != 0)
      size = std::max(size, 1 << step.access.log_size);
  }
  return size;
}

Lanes::Lanes(LoopBody& body, const Dependences& dependences, const Request& request, int lane_size)
    : Widener(body, dependences, request,
              request.vector_size / (has_doubles(body) ? 8 : lane_size)),
      size_(lane_size) {
  for (int step = 0; step < std::ssize(body.steps); ++step) {
    const s64 distance = stream(step).step;
    if (distance != 0 && distance != 1 << body.steps[step].access.log_size) throw Unwidenable();
  }
}

void Lanes::begin_group() {
  integers_.clear();
  masks_.clear();
  loads_.clear();
}

Ref Lanes::resize(Ref value, Lane from, int to) {
  if (p::size_of(from) == to) return value;
  const int size = bytes(p::integer_lane(to, false));
  if (size > request_.vector_size) throw TooNarrow();
  if (b_.is_constant(value) && bytes(from) > 16)
    value = b_.rearrange(Form::spread, bytes(from), value);
  return b_.rearrange(Form::resize, size, value, none, to, from);
}

Ref Lanes::pick(Ref wide, Lane lane, int iteration) {
  const int size = p::size_of(lane);
  const int first = iteration * size % 16;
  const Ref part =
      b_[wide].size > 16 ? b_.rearrange(Form::part, 16, wide, none, iteration * size / 16) : wide;
  V128::Lanes<u8> control;
  for (int i = 0; i < 16; ++i) control[i] = first + i % size;
  return p::shuffle(Vec(b_, part), V128::from(control)).in(b_);
}

/// `lane` is that of the element in memory.
Ref Lanes::load(int step, Lane lane) {
  if (const auto known = loads_.find({step, lane}); known != loads_.end()) return known->second;
  if (stream(step).step != 0)
    return loads_[{step, lane}] = resize(load_group(step, bytes(lane)), lane, size_);
  const Ref scalar = entry_.ahead([&] {
    Instr instr = access(Form::load, step, 16);
    instr.vector = false;
    instr.lane = p::integer_lane(p::size_of(lane), false);
    return b_.primitive(Op::extend, lane, b_.append(instr));
  });
  return loads_[{step, lane}] = repeat(scalar);
}

Ref Lanes::stored_value(int step) {
  const int size = 1 << body_.steps[step].access.log_size;
  const Ref value = resize(integers(body_.steps[step].value, 8 * size), plain_, size);
  return b_[value].size < count_ * size ? b_.rearrange(Form::spread, count_ * size, value) : value;
}

void Lanes::store(int step, Ref value) {
  store_group(step, count_ << body_.steps[step].access.log_size, value);
}

Ref Lanes::lanes_where(Ref flag, std::optional<int> size) {
  const int bytes = count_ * size.value_or(size_);
  const Ref lanes = mask(flag, size.value_or(size_));
  return b_[lanes].size < bytes ? b_.rearrange(Form::spread, bytes, lanes) : lanes;
}

Ref Lanes::fold_lanes(Op op, Lane lane, std::span<const Ref> totals) {
  Ref total = fold_parts(op, lane, totals);
  for (int distance = 8; distance >= p::size_of(lane); distance /= 2) {
    V128::Lanes<u8> control;
    for (int i = 0; i < 16; ++i) control[i] = i ^ distance;
    total = b_.primitive(op, lane, total, p::shuffle(Vec(b_, total), V128::from(control)).in(b_));
  }
  return total;
}

Ref Lanes::scalar_of(Ref vector, Lane lane) {
  return b_.primitive(Op::extend, lane,
                      b_.primitive(Op::extract, plain_, vector, b_.constant(V128{})));
}

Ref Lanes::start(const Carried& carried) {
  const auto whole = [&](Ref one, Lane lane) {
    if (bytes(lane) > 16) return b_.rearrange(Form::spread, bytes(lane), one);
    return b_.append({.form = Form::copy, .vector = true, .args = {one, none, none}});
  };
  if (carried.kind >= Carried::Kind::last) return whole(b_.constant(V128{}), lane_of_last(carried));
  const Ref initial = entry_.initial(carried.slot);
  if (holds_vector(carried.slot))
    return uniform_float(initial, own_lane(carried.next, carried.next));
  if (carried.extension) {
    const auto is_extended = [&] {
      return p::eq(Int(b_, b_.primitive(Op::extend, *carried.extension, initial)),
                   Int(b_, initial));
    };
    if (!entry_.assume(is_extended)) throw Unwidenable();
  }
  const bool is_empty = carried.op == Op::add || carried.op == Op::xor_;
  return whole(b_.primitive(Op::splat, plain_, is_empty ? b_.constant(u64{0}) : initial), plain_);
}

Ref Lanes::advance(const Carried& carried) {
  if (carried.kind >= Carried::Kind::last) return advance_last(carried);
  if (holds_vector(carried.slot)) return value(carried.next, own_lane(carried.next, carried.next));
  const int needed = carried.extension ? 8 * p::size_of(*carried.extension) : 64;
  if (!is_extreme(carried.op) && needed > bits_) throw TooNarrow();
  Lane lane = plain_;
  if (is_extreme(carried.op)) {
    // The total must be whole in its lanes, which then tell how to extend it.
    const bool with_sign = p::is_signed(carried.lane) && fits(carried.next, bits_, true);
    if (!with_sign && !fits(carried.next, bits_, false)) throw TooNarrow();
    lane = p::integer_lane(size_, with_sign);
  }
  total_lanes_[carried.slot] = lane;
  return integers(carried.next, std::min(needed, bits_));
}

Ref Lanes::finish(const Carried& carried, const States& states) {
  if (carried.kind == Carried::Kind::last) return finish_last(carried, states);
  const std::vector<Ref>& totals = states.at(carried.slot);
  if (holds_vector(carried.slot))
    return is_single(carried.next) ? p::to_double(Vec(b_, totals[0])).in(b_) : totals[0];
  const Lane lane = total_lanes_.at(carried.slot);
  Ref total = scalar_of(fold_lanes(carried.op, lane, totals), lane);
  total = b_.primitive(carried.op, carried.lane, total, entry_.initial(carried.slot));
  return carried.extension ? b_.primitive(Op::extend, *carried.extension, total) : total;
}

}  // namespace synth::jit::wide

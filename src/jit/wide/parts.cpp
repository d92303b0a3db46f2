#include "jit/wide/parts.hpp"

#include <algorithm>

namespace synth::jit::wide {
namespace {

namespace p = prim;
using Kind = Carried::Kind;

bool is_idempotent(Op op) { return op != Op::add && op != Op::xor_; }

}  // namespace

Parts::Parts(LoopBody& body, const Dependences& dependences, const Request& request)
    : Widener(body, dependences, request, request.vector_size / 16), size_(request.vector_size) {
  // The host's flags take as long to read as several results do to check.
  constexpr std::size_t many_floats = 5;
  const FloatUse use = body.machine.float_use;
  const bool may_watch = WatchedFloats::suit(use) && ladder::care_of(request.rung) == 0;
  if (use.spu_double && !may_watch) throw Unwidenable();
  const bool pays = dependences.effects.size() >= many_floats &&
                    std::ranges::count(dependences.carried, Kind::serial, &Carried::kind) == 0;
  if (may_watch && (use.spu_double || pays))
    watched_.emplace(entry_.ahead([&] { return WatchedFloats(b_, use); }));
}

Ref Parts::arithmetic(Ref ref) {
  if (body_.machine.isa() != Isa::spu || body_.conditions.contains(ref)) throw Unwidenable();
  const Instr& instr = body_[ref];
  if (!watched_) {
    const Floats::Operands operands = operands_of(ref, Lane{}, in_chain() ? 16 : size_);
    return floats_.spu(static_cast<semantics::SpuFloatOp>(instr.number), operands, propagates(ref))
        .in(b_);
  }
  const auto operand = [&](int i) { return Vec(b_, at_full_size(value(instr.args[i]))); };
  const Vec result = watched_->compute(instr, {operand(0), operand(1), operand(2)});
  return (dependences_.escapes(ref) ? watched_->settle(result) : result).in(b_);
}

Ref Parts::lower(Ref ref, Lane /*lane*/) {
  const Instr& instr = body_[ref];
  if (!instr.vector) throw Unwidenable();
  if (body_.inductions.invariant(ref)) return spread(entry_.first_value(ref), size_);
  switch (instr.form) {
    case Form::get: return read(instr.number);
    case Form::load: return load(dependences_.step_of(ref));
    case Form::primitive: return compute(ref);
    case Form::repair: return repair(ref);
    case Form::guest_float: return arithmetic(ref);
    default: throw Unwidenable();
  }
}

Ref Parts::reordered(const Carried& carried, Ref total) {
  const bool is_swapped =
      carried.kind == Kind::reduction && carried.op == Op::add && carried.lane == Lane::u64;
  return is_swapped ? swap_words({b_, total}).in(b_) : total;
}

Ref Parts::read(Slot slot) {
  if (const Carried* carried = dependences_.find(slot)) {
    if (carried->kind != Kind::delay) return reordered(*carried, state_of(*carried));
    return b_.rearrange(Form::slide, size_, state_of(*carried), at_full_size(value(carried->next)));
  }
  const V128 increment = body_[body_.inductions.increment(slot)].constant;
  const Ref ahead =
      join(size_, [&](int i) { return b_.constant(p::mul<u32>(increment, p::all<u32>(i))); });
  const Ref first = entry_.plan.advanced(slot, entry_.initial(slot), done());
  return b_.primitive(Op::add, Lane::u32, spread(first, size_), ahead);
}

Ref Parts::compute(Ref ref) {
  const auto vector = [&](Ref each) { return each != none ? Vec(b_, value(each)) : Vec(); };
  if (const auto terms = doubleword_sum(body_, ref))
    return swap_words(p::add<u64>(swap_words(vector((*terms)[0])), swap_words(vector((*terms)[1]))))
        .in(b_);
  if (const auto product = WordProduct::match(body_, ref)) {
    return p::add<u32>(p::mul<u32>(vector(product->factors[0]), vector(product->factors[1])),
                       p::shl<u32>(vector(product->rest), p::all<u32>(16)))
        .in(b_);
  }
  const Instr& instr = body_[ref];
  if (instr.op > Op::ge && instr.op != Op::shuffle && instr.op != Op::to_float) throw Unwidenable();
  std::array<Ref, 3> args{none, none, none};
  for (std::size_t i = 0; i < args.size() && instr.args[i] != none; ++i)
    args[i] = value(instr.args[i]);
  // What rounds is not folded.
  if (std::ranges::all_of(args, [&](Ref arg) { return arg == none || b_.is_constant(arg); }))
    args[0] = at_full_size(args[0]);
  return b_.primitive(instr.op, instr.lane, args[0], args[1], args[2]);
}

Ref Parts::repair(Ref ref) {
  const auto [usual, mask, exact] = body_[ref].args;
  const std::vector<Ref>& cold = body_.function.cold[body_[ref].number];
  const bool is_for_nans =
      body_[mask].is(Op::ne) && body_[mask].args == std::array{usual, usual, none} &&
      std::ranges::all_of(cold, [&](Ref each) { return body_[each].form == Form::primitive; });
  if (is_for_nans && ladder::care_of(request_.rung) > 0) return value(exact);
  // No flag that the narrow rung could set would spare the next group its repair.
  if (!is_for_nans && ladder::care_of(request_.rung) + 1 == ladder::levels) throw Unwidenable();
  if (!is_for_nans || !propagates(ref)) floats_.refuse({b_, value(mask)});
  return value(usual);
}

Ref Parts::reorder(int step, Ref data) {
  const std::optional<Vec> order = stream(step).first.shuffle;
  if (!order) return data;
  const V128 now = entry_.now(order->in(b_)).value_or(V128{});
  const bool is_known =
      request_.may_specialise() && entry_.assume_all([&] { return p::eq<u32>(*order, now); });
  const Ref control = is_known ? b_.constant(now) : spread(order->in(b_), size_);
  return b_.primitive(Op::shuffle, Lane::u8, data, control);
}

Ref Parts::load(int step) {
  if (body_.steps[step].access.log_size != 4) throw Unwidenable();
  if (const int source = dependences_.forwarded[step]; source >= 0)
    return value(body_.steps[source].value);
  const auto part = [&](int i) { return b_.append(access(Form::load, step, 16, i)); };
  if (stream(step).step == 0)
    return reorder(step, spread(entry_.ahead([&] { return part(0); }), size_));
  return reorder(step, stream(step).step == 16 ? load_group(step, size_) : join(size_, part));
}

Ref Parts::stored_value(int step) {
  if (body_.steps[step].access.log_size != 4) throw Unwidenable();
  return at_full_size(reorder(step, at_full_size(value(body_.steps[step].value))));
}

void Parts::store(int step, Ref value) {
  if (stream(step).step == 16) return store_group(step, size_, value);
  for (int i = 0; i < count_; ++i) {
    Instr instr = access(Form::store, step, 16, i);
    instr.args[2] = pick(value, {}, i);
    b_.append(instr);
  }
}

/// Only for an exit that any one lane of a comparison can cause.
Ref Parts::lanes_where(Ref flag, std::optional<int> size) {
  const Instr& test = body_[flag];
  if (size || !test.is(Op::ne) || !body_[test.args[0]].is(Op::sign_bits) ||
      body_[test.args[1]].form != Form::constant)
    throw Unwidenable();
  const u64 usual = body_[test.args[1]].scalar();
  if (usual != 0 && usual != 0xFFFF) throw Unwidenable();
  const Vec mask(b_, at_full_size(value(body_[test.args[0]].args[0])));
  return (usual == 0 ? mask : ~mask).in(b_);
}

Ref Parts::start(const Carried& carried) {
  const Ref initial = entry_.initial(carried.slot);
  if (carried.kind == Kind::serial) return initial;
  const bool is_empty = carried.kind == Kind::reduction && !is_idempotent(carried.op);
  return at_full_size(is_empty ? b_.constant(V128{}) : initial);
}

Ref Parts::finish(const Carried& carried, const States& states) {
  const std::vector<Ref>& totals = states.at(carried.slot);
  if (carried.kind == Kind::serial) return totals[0];
  if (carried.kind == Kind::delay) return pick(totals[0], {}, count_ - 1);
  return reordered(
      carried, b_.primitive(carried.op, carried.lane, fold_parts(carried.op, carried.lane, totals),
                            reordered(carried, entry_.initial(carried.slot))));
}

}  // namespace synth::jit::wide

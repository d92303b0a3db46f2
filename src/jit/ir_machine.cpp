#include "jit/ir_machine.hpp"

#include <utility>

namespace synth::jit {
namespace {

namespace p = prim;

u8 width_of(Slot index) { return holds_flag(index) ? 1 : 64; }

}  // namespace

Ref IrMachine::read(Slot slot) {
  if (values[slot] != none) return values[slot];
  reads.set(slot);
  const Ref value = b_.append(
      {.form = Form::get, .vector = holds_vector(slot), .number = slot, .width = width_of(slot)});
  // The code after a cold list may run without it.
  if (!b_.is_cold()) values[slot] = value;
  return value;
}

void IrMachine::write(Slot slot, Ref value) {
  writes.set(slot);
  if (std::exchange(values[slot], value) == value) return;
  passing[slot] ? store_slot(slot) : static_cast<void>(dirty_.set(slot));
}

void IrMachine::receive(int block, Slot slot) {
  values[slot] = b_.add_parameter(block, holds_vector(slot), width_of(slot));
}

void IrMachine::store_slot(Slot slot) {
  b_.append({.form = Form::set,
             .vector = holds_vector(slot),
             .args = {values[slot], none, none},
             .number = slot});
}

void IrMachine::flush() {
  for_each(dirty_ & ~deferred, [&](Slot slot) { store_slot(slot); });
  dirty_.reset();
}

void IrMachine::defer_only(const SlotSet& kept) {
  dirty_ |= std::exchange(deferred, kept);
  flush();
}

std::vector<Write> IrMachine::deferred_writes() const {
  std::vector<Write> result;
  for_each(deferred, [&](Slot slot) { result.push_back({slot, values[slot]}); });
  return result;
}

Edge IrMachine::leave(Ref pc, bool interpret) {
  flush();
  return {.writes = deferred_writes(), .pc = pc, .interpret = interpret};
}

void IrMachine::interpret_if(const Int& flag, u64 pc) {
  leave_if(flag, {.pc = b_.constant(pc), .interpret = true});
}

void IrMachine::leave_if(const Int& flag, Edge exit) {
  const Ref ref = flag.in(b_);
  if (b_.is_constant(ref) && b_[ref].scalar() == 0) return;
  if (!passed_.insert({b_.block(), ref}).second) return;
  if (is_ruled_out(flag)) return;
  const Condition condition = b_.condition(ref);
  if (rule_out && condition.op == Op::ge && condition.lane == Lane::u64 &&
      b_.is_invariant(condition.b)) {
    if (stays_below(condition.a, {b_, condition.b})) return;
    bounds_[condition.a] = condition.b;
  }
  std::vector<Edge>& exits = b_.function().exits;
  flush();
  exit.writes = deferred_writes();
  exits.push_back(std::move(exit));
  b_.append({Form::exit_if,
             condition.op,
             condition.lane,
             false,
             {condition.a, condition.b, none},
             static_cast<int>(exits.size()) - 1});
}

Ref IrMachine::access(const Int& address, unsigned size, bool local, Ref value) {
  const Access access{address.in(b_), std::countr_zero(size), value != none, local};
  std::optional<Place> place = intercept ? intercept(access) : std::nullopt;
  if (!place) place = checked_place(access);
  const auto reordered = [&](Ref data) {
    return place->shuffle ? p::shuffle(Vec(b_, data), *place->shuffle).in(b_) : data;
  };
  const Ref result = b_.append(
      {.form = access.write ? Form::store : Form::load,
       .lane = p::integer_lane(static_cast<int>(std::min(size, 8U)), false),
       .vector = size == 16,
       .args = {place->base.in(b_), place->index.in(b_), access.write ? reordered(value) : none},
       .number = place->offset,
       .width = static_cast<u8>(8 * size)});
  return access.write ? none : reordered(result);
}

Vec IrMachine::call(machine::Helper helper, int variant, const Vec& a, const Vec& b, const Vec& c) {
  return {b_, b_.append({.form = Form::call,
                         .vector = true,
                         .args = {a.in(b_), b.in(b_), c.in(b_)},
                         .number = variant,
                         .helper = helper})};
}

}  // namespace synth::jit

#include "jit/ir_machine.hpp"

#include <cstddef>
#include <utility>

#include "machine/memory.hpp"

namespace synth::jit {
namespace {

namespace p = prim;
namespace slot = machine::slot;
using machine::Window;

u8 width_of(Slot index) { return holds_flag(index) ? 1 : 64; }

}  // namespace

Ref IrMachine::read(Slot slot) {
  if (values[slot] == none) {
    reads.set(slot);
    values[slot] = b_.append(
        {.form = Form::get, .vector = holds_vector(slot), .number = slot, .width = width_of(slot)});
  }
  return values[slot];
}

void IrMachine::write(Slot slot, Ref value) {
  writes.set(slot);
  if (values[slot] != value) dirty_.set(slot);
  values[slot] = value;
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

bool IrMachine::stays_below(Ref value, const Int& limit) {
  const Instr instr = b_[value];
  if (!rule_out || !b_.is_invariant(limit.in(b_))) return false;
  if (instr.is(Op::shl) && b_.is_constant(instr.args[1]) &&
      stays_below(instr.args[0], limit >> Int(b_, instr.args[1])))
    return true;
  if (bounds_.contains(value) && is_ruled_out(p::gt(Int(b_, bounds_[value]), limit))) return true;
  return instr.width < 32 && is_ruled_out(p::gt(u64{1} << instr.width, limit));
}

Lookup IrMachine::look_up(const Int& base, const Int& displacement, const Access& access, bool unflipped) {
  constexpr int shift = machine::Memory::region_shift - std::countr_zero(2 * sizeof(Window));
  const Ref window = (((base >> shift) & get(slot::window_mask)) + get(slot::windows)).in(b_);
  const auto field = [&](std::size_t offset, bool vector = false) {
    return b_.table_load(window, static_cast<int>(offset + (access.write ? sizeof(Window) : 0)),
                         vector);
  };
  const auto log_size = static_cast<std::size_t>(access.log_size);
  const Int offset = base - Int(b_, field(offsetof(Window, begin))) + displacement;
  const Int flip =
      log_size < 3 && !unflipped ? Int(b_, field(offsetof(Window, flip) + 8 * log_size)) : 0;
  const std::size_t counts =
      log_size < 3 && unflipped ? offsetof(Window, unflipped_count) : offsetof(Window, count);
  Lookup lookup{p::rotl(offset, (64 - log_size) % 64),
                {b_, field(counts + 8 * log_size)},
                {{b_, field(offsetof(Window, host))}, offset ^ flip}};
  if (log_size == 4) lookup.place.shuffle = Vec(b_, field(offsetof(Window, shuffle), true));
  return lookup;
}

Place IrMachine::place_anywhere(const Access& access) {
  const Lookup lookup = look_up({b_, access.address}, 0, access);
  interpret_if(p::ge(lookup.position, lookup.count));
  return lookup.place;
}

Place IrMachine::place_near(const Int& base, const Int& displacement, const Access& access) {
  const Ref distance = displacement.in(b_);
  // A subscript of an array needs only to be compared with the room that is left after its base.
  const bool is_subscript = mode_.has_arrays && !b_.is_constant(distance) &&
                            b_.low_zeros(distance) >= access.log_size;
  const Lookup guess = look_up(base, is_subscript ? 0 : displacement, access, is_subscript);
  Place place = guess.place;
  Int misses = p::ge(guess.position, guess.count);
  if (is_subscript) {
    const Int room = (p::max(guess.count, guess.position) - guess.position) << u64(access.log_size);
    misses = p::ge(displacement, room);
    place = {place.base + place.index, displacement};
    if (stays_below(distance, room)) return place;
  }
  flush();
  const auto elsewhere = [&] {
    const Place found = place_anywhere(access);
    return (found.base - place.base + found.index).in(b_);
  };
  const auto hoisting = std::exchange(rule_out, nullptr);
  const Ref index = b_.detour(place.index.in(b_), misses.in(b_), elsewhere);
  rule_out = hoisting;
  return {place.base, {b_, index}};
}

Place IrMachine::checked_place(const Access& access) {
  if (access.local) {
    const Int address(b_, access.address);
    if (access.write) interpret_if(p::gt(get(slot::text_end), address));
    return {get(slot::local_store), address};
  }
  // Most addresses are in the window of a base that many accesses share.
  const Instr sum = b_[access.address];
  if (!sum.is(Op::add) || access.log_size == 4) return place_anywhere(access);
  const bool is_indexed = !b_.is_constant(sum.args[1]);
  const int side = is_indexed && !b_.is_invariant(sum.args[0]) ? 1 : 0;
  if (is_indexed && !b_.is_invariant(sum.args[side])) return place_anywhere(access);
  return place_near({b_, sum.args[side]}, {b_, sum.args[1 - side]}, access);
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

#include "jit/ir_machine.hpp"

#include <cstddef>

#include "machine/memory.hpp"

namespace synth::jit {
namespace {

namespace p = prim;
namespace slot = machine::slot;
using machine::Window;

u8 width_of(Slot index) {
  const bool is_flag = (index >= slot::cr_bit(0).index && index <= slot::cr_bit(31).index) ||
                       (index >= slot::ca.index && index <= slot::so.index);
  return is_flag ? 1 : 64;
}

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
  const Condition condition = b_.condition(ref);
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

Lookup IrMachine::look_up(const Int& base, const Int& displacement, const Access& access) {
  constexpr int shift = machine::Memory::region_shift - std::countr_zero(2 * sizeof(Window));
  const Ref window = (((base >> shift) & get(slot::window_mask)) + get(slot::windows)).in(b_);
  const auto field = [&](std::size_t offset, bool vector = false) {
    return b_.table_load(window, static_cast<int>(offset + (access.write ? sizeof(Window) : 0)),
                         vector);
  };
  const auto log_size = static_cast<std::size_t>(access.log_size);
  const Int offset = base - Int(b_, field(offsetof(Window, begin))) + displacement;
  const Int flip = log_size < 3 ? Int(b_, field(offsetof(Window, flip) + 8 * log_size)) : 0;
  Lookup lookup{p::rotl(offset, (64 - log_size) % 64),
                {b_, field(offsetof(Window, count) + 8 * log_size)},
                flip,
                {{b_, field(offsetof(Window, host))}, offset ^ flip}};
  if (log_size == 4) lookup.place.shuffle = Vec(b_, field(offsetof(Window, shuffle), true));
  return lookup;
}

Place IrMachine::checked_place(const Int& address, const Access& access) {
  if (access.local) {
    if (access.write) interpret_if(p::gt(get(slot::text_end), address));
    return {get(slot::local_store), address};
  }
  const auto in_full = [&] {
    const Lookup lookup = look_up(address, 0, access);
    interpret_if(p::ge(lookup.position, lookup.count));
    return lookup.place;
  };
  // Most addresses are in the window of a base that many accesses share.
  const Instr sum = b_[access.address];
  if (!sum.is(Op::add) || access.log_size == 4) return in_full();
  const bool is_indexed = !b_.is_constant(sum.args[1]);
  const int side = is_indexed && !b_.is_invariant(sum.args[0]) ? 1 : 0;
  if (is_indexed && !b_.is_invariant(sum.args[side])) return in_full();
  const Lookup guess = look_up({b_, sum.args[side]}, {b_, sum.args[1 - side]}, access);
  flush();
  const Int index(
      b_, b_.detour(guess.place.index.in(b_), p::ge(guess.position, guess.count).in(b_), [&] {
        const Place place = in_full();
        return (place.base - guess.place.base + place.index).in(b_);
      }));
  return {guess.place.base, index};
}

Ref IrMachine::access(const Int& address, unsigned size, bool local, Ref value) {
  const Access access{address.in(b_), std::countr_zero(size), value != none, local};
  std::optional<Place> place = intercept ? intercept(access) : std::nullopt;
  if (!place) place = checked_place(address, access);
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

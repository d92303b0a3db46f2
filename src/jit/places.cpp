// Where a guest's access lands on the host. Each guess about its window has an exact way out.
#include <cstddef>
#include <utility>

#include "jit/ir_machine.hpp"
#include "machine/memory.hpp"

namespace synth::jit {
namespace {

namespace p = prim;
namespace slot = machine::slot;
using machine::Window;

u64 low_flip_of(const Access& access) {
  return machine::Memory::low_flip + 1 - (1U << access.log_size);
}

}  // namespace

bool IrMachine::stays_below(Ref value, const Int& limit) {
  const Instr instr = b_[value];
  if (!rule_out || !b_.is_invariant(limit.in(b_))) return false;
  if (instr.is(Op::shl) && b_.is_constant(instr.args[1]) &&
      stays_below(instr.args[0], limit >> Int(b_, instr.args[1])))
    return true;
  if (bounds_.contains(value) && is_ruled_out(p::gt(Int(b_, bounds_[value]), limit))) return true;
  return instr.width < 32 && is_ruled_out(p::gt(u64{1} << instr.width, limit));
}

Ref IrMachine::window_field(const Int& pair, const Access& access, std::size_t offset,
                            bool vector) {
  return b_.table_load(pair.in(b_), static_cast<int>(offset + (access.write ? sizeof(Window) : 0)),
                       vector);
}

Lookup IrMachine::look_up(const Int& base, const Int& displacement, const Access& access,
                          bool unflipped) {
  constexpr int shift = machine::Memory::region_shift - std::countr_zero(2 * sizeof(Window));
  const Int pair = ((base >> shift) & get(slot::window_mask)) + get(slot::windows);
  const auto field = [&](std::size_t offset, bool vector = false) {
    return window_field(pair, access, offset, vector);
  };
  const auto log_size = static_cast<std::size_t>(access.log_size);
  const Int begin(b_, field(offsetof(Window, begin)));
  const Int offset = base - begin + displacement;
  const Int flip =
      log_size < 3 && !unflipped ? Int(b_, field(offsetof(Window, flip) + 8 * log_size)) : 0;
  const std::size_t counts =
      log_size < 3 && unflipped ? offsetof(Window, unflipped_count) : offsetof(Window, count);
  Lookup lookup{p::rotl(offset, (64 - log_size) % 64),
                {b_, field(counts + 8 * log_size)},
                {{b_, field(offsetof(Window, host))}, offset ^ flip},
                begin,
                flip};
  if (log_size == 4) lookup.place.shuffle = Vec(b_, field(offsetof(Window, shuffle), true));
  return lookup;
}

Place IrMachine::place_anywhere(const Access& access) {
  const Lookup lookup = look_up({b_, access.address}, 0, access);
  interpret_if(p::ge(lookup.position, lookup.count));
  return lookup.place;
}

Place IrMachine::with_detour(const Place& guess, const Int& misses, const Access& access) {
  flush();
  const auto elsewhere = [&] {
    const Place found = place_anywhere(access);
    return (found.base - guess.base + found.index).in(b_);
  };
  const auto hoisting = std::exchange(rule_out, nullptr);
  const Ref index = b_.detour(guess.index.in(b_), misses.in(b_), elsewhere);
  rule_out = hoisting;
  return {guess.base, {b_, index}};
}

/// The access need not wait for its check.
Place IrMachine::place_low(const Access& access) {
  const auto field = [&](std::size_t offset) {
    return Int(b_, window_field(get(slot::windows), access, offset));
  };
  const Int address(b_, access.address);
  const auto log_size = static_cast<std::size_t>(access.log_size);
  const Int position = p::rotl(address - field(offsetof(Window, begin)), (64 - log_size) % 64);
  return with_detour({field(offsetof(Window, origin)), address ^ low_flip_of(access)},
                     p::ge(position, field(offsetof(Window, count) + 8 * log_size)), access);
}

/// One check serves the accesses to a stretch of the stack.
Place IrMachine::place_on_stack(Ref base, s64 displacement, const Access& access) {
  constexpr s64 stretch = 256;
  const auto field = [&](std::size_t offset) {
    return Int(b_, window_field(get(slot::windows), {.write = true}, offset));
  };
  // The stretch around the stack pointer has what a function saves as it starts.
  const s64 first = ((displacement + stretch / 2) & -stretch) - stretch / 2;
  const Int start = Int(b_, base) + u64(first) - field(offsetof(Window, begin));
  const Int count = field(offsetof(Window, count) + 3 * sizeof(u64));
  interpret_if(p::ge(p::rotl(start, u64{61}), p::max(count, u64{stretch / 8}) - u64{stretch / 8}));
  return {field(offsetof(Window, origin)),
          {b_, base},
          static_cast<int>(displacement ^ static_cast<s64>(low_flip_of(access)))};
}

Place IrMachine::place_near(const Int& base, const Int& displacement, const Access& access) {
  const Ref distance = displacement.in(b_);
  // A subscript of an array needs only to be compared with the room that is left after its base.
  const bool is_subscript = !b_.is_constant(distance) && b_.low_zeros(distance) >= access.log_size;
  const Lookup guess = look_up(base, is_subscript ? 0 : displacement, access, is_subscript);
  Place place = guess.place;
  Int misses = p::ge(guess.position, guess.count);
  if (is_subscript) {
    const Int room = (p::max(guess.count, guess.position) - guess.position) << u64(access.log_size);
    misses = p::ge(displacement, room);
    place = {place.base + place.index, displacement};
    if (stays_below(distance, room)) return place;
  }
  return with_detour(place, misses, access);
}

Place IrMachine::checked_place(const Access& access) {
  if (access.local) {
    const Int address(b_, access.address);
    if (access.write) interpret_if(p::gt(get(slot::text_end), address));
    return {get(slot::local_store), address};
  }
  if (access.log_size == 4) return place_anywhere(access);
  const Instr sum = b_[access.address];
  const bool has_displacement = sum.is(Op::add) && b_.is_constant(sum.args[1]);
  const Ref base = has_displacement ? sum.args[0] : access.address;
  const auto displacement = static_cast<s64>(has_displacement ? b_[sum.args[1]].scalar() : 0);
  const auto is_in = [&](int gpr) { return b_[base].form == Form::get && b_[base].number == gpr; };
  if (mode_.has_stack && is_in(1) && displacement == static_cast<s16>(displacement) &&
      displacement % (1 << access.log_size) == 0)
    return place_on_stack(base, displacement, access);
  if (!mode_.has_arrays || (mode_.has_stack && is_in(2))) return place_low(access);
  // Most addresses are in the window of a base that many accesses share.
  if (!sum.is(Op::add)) return place_anywhere(access);
  const bool is_indexed = !b_.is_constant(sum.args[1]);
  const int side = is_indexed && !b_.is_invariant(sum.args[0]) ? 1 : 0;
  if (is_indexed && !b_.is_invariant(sum.args[side])) return place_anywhere(access);
  return place_near({b_, sum.args[side]}, {b_, sum.args[1 - side]}, access);
}

}  // namespace synth::jit

#include "jit/wide/entry.hpp"

namespace synth::jit::wide {
namespace {

namespace p = prim;

constexpr std::size_t most_pairs = 400;

}  // namespace

Entry::Entry(Builder& b, LoopBody& body, const Dependences& dependences, const Request& request,
             int trip)
    : m(b, body.machine.isa(), body.machine.mode()),
      plan(m, body),
      b_(b),
      body_(body),
      dependences_(dependences),
      request_(request),
      present_(b.function(), request.core.state) {
  // A group is charged as one iteration.
  plan.add_streams(trip);
  const Rolling& rolling = dependences.rolling;
  for (const Rolling::Distance& distance : rolling.distances) {
    const auto follows = [&](auto address) {
      return p::eq(address(distance.other) - address(distance.first), distance.bytes);
    };
    const Int holds =
        follows([&](int step) { return plan.streams[step].value().first.base; }) &
        follows([&](int step) { return Int(b, first_value(body.steps[step].access.address)); });
    if (!assume_flag(holds)) throw Unwidenable();
  }
  std::size_t pairs = 0;
  for (int store = 0; store < std::ssize(body.steps); ++store) {
    if (!body.steps[store].access.write || !rolling.keeps(store)) continue;
    for (int other = 0; other < std::ssize(body.steps); ++other) {
      // A store to a fixed address is left out, which not even an unused load may notice.
      const bool matters = rolling.keeps(other) || plan.streams[store].value().step == 0;
      if (!matters || (other >= store && body.steps[other].access.write)) continue;
      if (++pairs > most_pairs) throw Unwidenable();
      keep_apart(store, other, trip);
    }
  }
  plan.count = plan.count & ~u64(trip - 1);
  m.leave_if(p::eq(plan.count, u64{0}), exit_to(ladder::narrow));
  Vec same = ~V128{};
  for (const auto& [slot, value] : request.constants)
    same = same & p::eq<u32>(Vec(b, m.read(slot)), value);
  assume_all([&] { return same; });
}

/// A trip does all its loads, and then its stores one after another.
void Entry::keep_apart(int store, int other, int trip) {
  const Access& access = body_.steps[store].access;
  const Access& other_access = body_.steps[other].access;
  const LoopPlan::Stream& own = plan.streams[store].value();
  const LoopPlan::Stream& its = plan.streams[other].value();
  const Rolling& rolling = dependences_.rolling;
  const bool is_rolled = rolling.factor > 1 && own.step != 0;
  if (access.address == other_access.address && access.log_size == other_access.log_size &&
      !is_rolled)
    return;
  const u64 size = u64{1} << access.log_size;
  const u64 other_size = u64{1} << other_access.log_size;
  if (own.step != its.step || own.step == 0) {
    const auto is_below = [&](const LoopPlan::Stream& a, u64 bytes, const LoopPlan::Stream& b) {
      const Int end = a.first.base + plan.count * u64(std::max<s64>(a.step, 0)) +
                      bytes * u64(a.step != 0 ? rolling.factor : 1);
      return p::ge(b.first.base + plan.count * u64(std::min<s64>(b.step, 0)), end);
    };
    return plan.require(is_below(own, size, its) | is_below(its, other_size, own));
  }
  if (is_rolled) {
    const Int distance = own.first.base - its.first.base;
    const u64 reach = trip * own.step;
    const bool may_coincide = rolling.loads_first && !other_access.write;
    return plan.require(p::ge(distance + (reach - 1), 2 * reach - 1) |
                        (may_coincide ? p::eq(distance, u64{0}) : 0));
  }
  // The store must miss the other access of the `nearest` and later iterations of its trip.
  const bool precedes = store < other && dependences_.forwarded[other] < store;
  const u64 nearest = precedes ? 0 : 1;
  const u64 step = std::abs(own.step);
  const Int distance = own.step > 0 ? own.first.base - its.first.base + (size - 1)
                                    : its.first.base - own.first.base + (other_size - 1);
  const Int offset = distance - nearest * step;
  const u64 window = size + other_size - 1;
  Int misses = p::ge(offset, (trip - 1 - nearest) * step + window);
  if (step > window && std::has_single_bit(step))
    misses = misses | p::ge(offset & (step - 1), window);
  plan.require(misses);
}

bool Entry::assume_flag(const Int& flag) {
  const auto holds = now(flag.in(b_));
  if (!holds || holds->lanes<u64>()[0] == 0) return false;
  const int next = (ladder::variant_of(request_.rung) + 1) * ladder::levels;
  m.leave_if(flag ^ 1, exit_to(next));
  return true;
}

}  // namespace synth::jit::wide

#include "jit/wide/entry.hpp"

#include <cstring>

namespace synth::jit::wide {
namespace {

namespace p = prim;

constexpr std::size_t most_pairs = 400;

}  // namespace

Entry::Entry(Builder& b, LoopBody& body, const Dependences& dependences, const Request& request,
             int group, int trip)
    : m(b, body.machine.isa(), body.machine.mode()),
      plan(m, body),
      b_(b),
      body_(body),
      dependences_(dependences),
      request_(request) {
  // A group is charged as one iteration.
  plan.add_streams(trip);
  std::size_t pairs = 0;
  for (int store = 0; store < std::ssize(body.steps); ++store) {
    for (int other = 0; body.steps[store].access.write && other < std::ssize(body.steps); ++other) {
      if (++pairs > most_pairs) throw Unwidenable();
      if (other < store || !body.steps[other].access.write) keep_apart(store, other, group);
    }
  }
  plan.count = plan.count & ~u64(trip - 1);
  m.leave_if(p::eq(plan.count, u64{0}), exit_to(ladder::narrow));
  Vec same = ~V128{};
  for (const auto& [slot, value] : request.constants)
    same = same & p::eq<u32>(Vec(b, m.read(slot)), value);
  assume_all([&] { return same; });
}

/// A group does all its loads, and then its stores one after another.
void Entry::keep_apart(int store, int other, int group) {
  const Access& access = body_.steps[store].access;
  const Access& other_access = body_.steps[other].access;
  const LoopPlan::Stream& own = plan.streams[store].value();
  const LoopPlan::Stream& its = plan.streams[other].value();
  if (access.address == other_access.address && access.log_size == other_access.log_size) return;
  const u64 size = u64{1} << access.log_size;
  const u64 other_size = u64{1} << other_access.log_size;
  if (own.step != its.step || own.step == 0) {
    const auto is_below = [&](const LoopPlan::Stream& a, u64 bytes, const LoopPlan::Stream& b) {
      const Int end = a.first.base + plan.count * u64(std::max<s64>(a.step, 0)) + bytes;
      return p::ge(b.first.base + plan.count * u64(std::min<s64>(b.step, 0)), end);
    };
    return plan.require(is_below(own, size, its) | is_below(its, other_size, own));
  }
  // The store must miss the other access of the `nearest` and later iterations of its group.
  const bool precedes = store < other && dependences_.forwarded[other] < store;
  const u64 nearest = precedes ? 0 : 1;
  const u64 step = std::abs(own.step);
  const Int distance = own.step > 0 ? own.first.base - its.first.base + (size - 1)
                                    : its.first.base - own.first.base + (other_size - 1);
  const Int offset = distance - nearest * step;
  const u64 window = size + other_size - 1;
  Int misses = p::ge(offset, (group - 1 - nearest) * step + window);
  if (step > window && std::has_single_bit(step))
    misses = misses | p::ge(offset & (step - 1), window);
  plan.require(misses);
}

std::optional<V128> Entry::now(Ref ref) {
  if (ref == none) return V128{};
  if (const auto known = values_now_.find(ref); known != values_now_.end()) return known->second;
  return values_now_[ref] = evaluate(ref);
}

std::optional<V128> Entry::evaluate(Ref ref) {
  const Instr& instr = b_[ref];
  const machine::State& state = request_.core.state;
  const auto low = [](V128 value) { return value.lanes<u64>()[0]; };
  if (instr.form == Form::constant) return instr.constant;
  if (instr.form == Form::read_fpscr) return state.fpscr;
  if (instr.form == Form::get) {
return instr.vector ? state.vecs[instr.number - machine::int_slots]
                        : V128::from(std::array<u64, 2>{state.ints[instr.number], 0});
  }
  if (instr.form != Form::primitive && instr.form != Form::table_load) return std::nullopt;
  const auto x = now(instr.args[0]);
  const auto y = now(instr.args[1]);
  const auto z = now(instr.args[2]);
  if (!x || !y || !z) return std::nullopt;
  if (instr.form == Form::table_load) {
    V128 entry;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is the address of a window
    std::memcpy(&entry.words, reinterpret_cast<const void*>(low(*x) + instr.number),
                instr.vector ? 16 : 8);
    return entry;
  }
  return b_[instr.args[0]].vector
             ? p::evaluate(instr.op, instr.lane, *x, *y, *z)
             : p::evaluate_scalar(instr.op, instr.lane, low(*x), low(*y), low(*z));
}

bool Entry::assume_flag(const Int& flag) {
  const auto holds = now(flag.in(b_));
  if (!holds || holds->lanes<u64>()[0] == 0) return false;
  const int next = (ladder::variant_of(request_.rung) + 1) * ladder::levels;
  m.leave_if(flag ^ 1, exit_to(next));
  return true;
}

}  // namespace synth::jit::wide

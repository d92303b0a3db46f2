#include "jit/loop_plan.hpp"

#include <algorithm>

namespace synth::jit {
namespace {

namespace p = prim;
namespace slot = machine::slot;

}  // namespace

LoopPlan::LoopPlan(IrMachine& m, LoopBody& body) : m_(m), b_(m.builder()), body_(body) {
  const Int a = first(body.repeats.a);
  const Int b = first(body.repeats.b);
  count = p::div(body.closing > 0 ? a - b : b - a, u64(std::abs(body.closing)));
  require({b_, b_.primitive(body.repeats.op, body.repeats.lane, a.in(b_), b.in(b_))});
}

Ref LoopPlan::first_value(Ref ref) {
  if (ref == none) return none;
  if (const auto it = first_values_.find(ref); it != first_values_.end()) return it->second;
  const Instr& instr = body_[ref];
  if (instr.form == Form::constant) return b_.constant_like(instr);
  if (instr.form == Form::get) return m_.read(instr.number);
  const std::array args{first_value(instr.args[0]), first_value(instr.args[1]),
                        first_value(instr.args[2])};
  return first_values_[ref] = b_.primitive(instr.op, instr.lane, args[0], args[1], args[2]);
}

Ref LoopPlan::advanced(Slot slot, Ref start, const Int& iterations) {
  const Ref step = first_value(body_.inductions.increment(slot));
  if (!b_[start].vector) return (Int(b_, start) + Int(b_, step) * iterations).in(b_);
  return p::add<u32>(Vec(b_, start), p::mul<u32>(p::splat<u32>(iterations), Vec(b_, step))).in(b_);
}

void LoopPlan::stay_within(const Int& position, const Int& size, s64 step) {
  const u64 pace = std::abs(step);
  const Int room = step > 0 ? p::max(size, position) - position
                            : p::select(p::gt(size, position), position + 1, u64{0});
  if (step == 0) return require(p::gt(size, position));
  visits_ = p::min(visits_, p::div(room + (pace - 1), pace));
}

std::optional<LoopPlan::Stream> LoopPlan::plan(const Access& access) {
  const auto step = body_.inductions.step(access.address);
  if (!step || *step % (1 << access.log_size) != 0) return std::nullopt;
  const Int address = first(access.address);
  if (access.local) {
    const Int low = access.write ? m_.get(slot::text_end) : 0;
    stay_within(address - low, spu::local_store_size - low, *step);
    return Stream{{m_.get(slot::local_store) + address}, *step};
  }
  // What can be written can be read, so a load shares the window of a store to its address.
  Access widest = access;
  for (const LoopBody::Step& other : body_.steps)
    widest.write |= other.access.write && other.access.address == access.address;
  // Parts of larger elements are evenly spaced on the host only if whole elements lie between.
  const Lookup lookup = m_.look_up(address, 0, widest, *step % 8 != 0);
  if (planned_.insert({access.address, access.log_size}).second)
    stay_within(lookup.position, lookup.count, *step >> access.log_size);
  return Stream{{lookup.place.base + lookup.place.index, 0, 0, lookup.place.shuffle},
                *step,
                lookup.count << access.log_size};
}

void LoopPlan::limit_to_slice(u64 per_charge) {
  const Int budget = p::max<s64>(m_.get(slot::budget), u64{0});
  visits_ = ((budget >> u64(std::bit_width(u64(body_.length())) - 1)) + 1) * per_charge + 1;
}

LoopPlan::Unchecked LoopPlan::find_unchecked() {
  limit_to_slice(1);
  std::map<u64, Place> places;
  for (const LoopBody::Step& step : body_.steps) {
    const Access& access = step.access;
    Inductions alone(body_.machine);
    const auto pace = alone.step(access.address);
    if (access.local || step.condition != none || !pace || *pace == 0 || !alone.limits().empty() ||
        *pace % (1 << access.log_size) != 0 ||
        std::ranges::count(body_.steps, step.pc, &LoopBody::Step::pc) > 1)
      continue;
    const Lookup lookup = m_.look_up(first(access.address), 0, access);
    stay_within(lookup.position, lookup.count, *pace >> access.log_size);
    places[step.pc] = {lookup.place.base - lookup.begin, lookup.flip, 0, lookup.place.shuffle};
  }
  return {visits_, places};
}

void LoopPlan::add_streams(u64 per_charge) {
  limit_to_slice(per_charge);
  for (const LoopBody::Step& step : body_.steps) streams.push_back(plan(step.access));
  for (const auto& limit : body_.inductions.limits())
    stay_within(first(limit.value) - limit.low, limit.size, limit.step);
  count = p::min(count, p::max(visits_, u64{1}) - 1);
}

}  // namespace synth::jit

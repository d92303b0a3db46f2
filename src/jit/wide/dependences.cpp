#include "jit/wide/dependences.hpp"

#include <algorithm>

#include "jit/wide/rolling.hpp"

namespace synth::jit::wide {
namespace {

using semantics::FloatKind;
using semantics::FloatOp;

bool is_sum_or_product(const Instr& instr) {
  const FloatOp op = FloatKind::from(instr.number).op;
  return instr.form == Form::guest_float && instr.number > 0 &&
         (op <= FloatOp::mul || (op >= FloatOp::madd && op <= FloatOp::nmsub));
}

}  // namespace

bool is_plain(LoopBody& body) {
  const auto is_irregular = [&](Ref ref) {
    const Form form = body[ref].form;
    return form == Form::call || form == Form::read_fpscr || form == Form::set_rounding;
  };
  const auto is_regular = [&](const LoopBody::Step& step) {
    const auto distance = body.inductions.step(step.access.address);
    return distance && *distance % (1 << step.access.log_size) == 0;
  };
  return std::ranges::none_of(body.function.blocks[0].code, is_irregular) &&
         std::ranges::all_of(body.steps, is_regular);
}

Dependences::Dependences(LoopBody& body, bool on_vectors, const machine::State* state)
    : body_(body) {
  for (const Ref ref : body.function.blocks[0].code) {
    if (body[ref].form == Form::guest_float || body[ref].form == Form::repair)
      effects.push_back(ref);
  }
  find_forwarding();
  check_exits();
  find_carried();
  trace_sources();
  if (state != nullptr && body.exits.empty()) roll(body, *state, *this);
  find_propagation();
  classify(on_vectors);
}

const Carried* Dependences::find(Slot slot) const {
  const auto found = std::ranges::find(carried, slot, &Carried::slot);
  return found != carried.end() ? &*found : nullptr;
}

void Dependences::find_forwarding() {
  const std::vector<LoopBody::Step>& steps = body_.steps;
  forwarded.assign(steps.size(), -1);
  for (int load = 0; load < std::ssize(steps); ++load) {
    const Access& access = steps[load].access;
    if (access.write) continue;
    load_steps_[steps[load].value] = load;
    for (int store = 0; store < std::ssize(steps); ++store) {
      const Access& other = steps[store].access;
      if (!other.write || other.address != access.address) continue;
      if (store < load && other.log_size == access.log_size) forwarded[load] = store;
      if (forwarded[load] < 0 && body_.inductions.step(access.address) == 0) throw Unwidenable();
      if (store < load && steps[store].condition != none) throw Unwidenable();
    }
  }
}

void Dependences::check_exits() {
  const bool has_exits = !body_.exits.empty();
  for (const LoopBody::Step& step : body_.steps) {
    // Only a narrow iteration stores to a fixed address, and another thread may end the loop.
    if (body_.inductions.step(step.access.address) == 0 &&
        (step.access.write ? has_exits || step.condition != none : body_.has_breaks))
      throw Unwidenable();
  }
  // Arithmetic of the iterations after an exit would raise flags.
  std::vector<bool> rounds(body_.function.instrs.size());
  for (Ref ref = 0; has_exits && ref < std::ssize(rounds); ++ref) {
    const Instr& instr = body_[ref];
    const int source = instr.form == Form::load ? forwarded[step_of(ref)] : -1;
    rounds[ref] =
        (instr.form == Form::guest_float && instr.number >= 0) ||
        (source >= 0 && rounds[body_.steps[source].value]) ||
        std::ranges::any_of(instr.args, [&](Ref arg) { return arg != none && rounds[arg]; });
    exits_first |= rounds[ref];
  }
  if (std::ranges::any_of(body_.exits, [&](Ref flag) { return rounds[flag]; })) throw Unwidenable();
}

void Dependences::find_propagation() {
  for (const Ref ref : effects) {
    const Instr& instr = body_[ref];
    if (body_.conditions.contains(ref)) continue;
    if (body_.machine.isa() == Isa::spu ? instr.form == Form::guest_float
                                        : is_sum_or_product(instr))
      propagates_.insert(instr.args.begin(), instr.args.end());
    if (instr.form != Form::repair) continue;
    // A repair looks for NaNs among the operands that it passes on.
    for (const Ref each : body_.function.cold[instr.number]) {
      if (body_[each].is(Op::ne) && body_[each].lane == Lane::f32)
        propagates_.insert(body_[each].args[0]);
    }
  }
  propagates_.erase(none);
  for (const Instr& user : body_.function.instrs) {
    if (user.form != Form::guest_float && user.form != Form::set)
      escapes_.insert(user.args.begin(), user.args.end());
  }
  for (const Carried& own : carried) escapes_.insert(own.next);
}

void Dependences::find_carried() {
  const IrMachine& m = body_.machine;
  std::vector<bool> live(body_.function.instrs.size());
  for_each(m.writes, [&](Slot slot) { live[m.values[slot]] = true; });
  for (const LoopBody::Step& step : body_.steps)
    live[step.access.address] = live[step.value] = true;
  for (const Ref ref : effects) live[ref] = true;
  for (const Ref ref : body_.exits) live[ref] = true;
  for (const auto& [ref, flag] : body_.conditions) live[flag] = true;
  for (const LoopBody::Step& step : body_.steps) {
    if (step.condition != none) live[step.condition] = true;
  }
  live[body_.repeats.a] = live[body_.repeats.b] = true;
  for (auto ref = static_cast<Ref>(live.size()); ref-- > 0;) {
    const Instr& instr = body_[ref];
    if (!live[ref]) continue;
    for (const Ref arg : instr.args) {
      if (arg != none) live[arg] = true;
    }
    if (instr.form == Form::get && m.writes[instr.number] && find(instr.number) == nullptr &&
        body_.inductions.increment(instr.number) == none)
      carried.push_back({instr.number, ref, m.values[instr.number]});
  }
  // The iteration that leaves does not get to set these.
  for_each(m.writes & ~body_.written_before_exits, [&](Slot slot) {
    if (!body_.exits.empty() && find(slot) == nullptr && body_.inductions.increment(slot) == none)
      carried.push_back({slot, none, m.values[slot]});
  });
  if (carried.size() > 64) throw Unwidenable();
}

void Dependences::trace_sources() {
  sources_.resize(body_.function.instrs.size());
  for (Ref ref = 0; ref < std::ssize(sources_); ++ref) {
    const Instr& instr = body_[ref];
    if (const Carried* own = instr.form == Form::get ? find(instr.number) : nullptr)
      sources_[ref] = bit_of(*own);
    if (instr.form == Form::load && forwarded[step_of(ref)] >= 0)
      sources_[ref] = sources_[body_.steps[forwarded[step_of(ref)]].value];
    for (const Ref arg : instr.args) sources_[ref] |= arg != none ? sources_[arg] : 0;
  }
}

bool Dependences::is_reduction(Carried& candidate, Ref ref, bool is_outermost) const {
  const Instr& instr = body_[ref];
  const auto depends = [&](Ref arg) { return this->depends(arg, candidate); };
  if (instr.form == Form::get) return instr.number == candidate.slot;
  if (instr.form != Form::primitive || prim::is_float(instr.lane)) return false;
  const auto extreme = Extreme::match(body_, ref);
  if (!extreme && !instr.vector && instr.op == Op::select) {
    return !depends(instr.args[0]) && is_reduction(candidate, instr.args[1], is_outermost) &&
           is_reduction(candidate, instr.args[2], is_outermost);
  }
  if (instr.op == Op::extend) {
    if (candidate.extension.value_or(instr.lane) != instr.lane) return false;
    const bool follows_bare_step = !candidate.extension && candidate.op != Op::count;
    candidate.extension = instr.lane;
    return !follows_bare_step && is_reduction(candidate, instr.args[0], false);
  }
  if (is_outermost && candidate.extension) return false;
  const Op op = extreme ? extreme->op : instr.op == Op::sub ? Op::add : instr.op;
  const auto doublewords = doubleword_sum(body_, ref);
  const Lane lane = extreme ? extreme->lane : doublewords ? Lane::u64 : instr.lane;
  const auto [a, b] =
      extreme ? extreme->operands : doublewords.value_or(std::array{instr.args[0], instr.args[1]});
  if (!extreme && op != Op::add && (op < Op::and_ || op > Op::xor_)) return false;
  if (candidate.op != Op::count && (candidate.op != op || candidate.lane != lane)) return false;
  if (depends(a) == depends(b) || (instr.op == Op::sub && !doublewords && depends(b))) return false;
  candidate.op = op;
  candidate.lane = lane;
  return !(extreme && candidate.extension) && is_reduction(candidate, depends(a) ? a : b, false);
}

std::optional<std::pair<Ref, Ref>> Dependences::split(const Carried& own, Ref ref) {
  Builder& b = body_.builder;
  if (ref == own.first) return std::pair(b.constant(u64{0}), none);
  if (!depends(ref, own)) return std::pair(b.constant(u64{1}), ref);
  Instr choice = body_[ref];
  const Ref flag = choice.args[0];
  if ((choice.form != Form::choose && (!choice.is(Op::select) || choice.vector)) ||
      depends(flag, own) || body_[flag].width > 1)
    return std::nullopt;
  const auto yes = split(own, choice.args[1]);
  const auto no = yes ? split(own, choice.args[2]) : std::nullopt;
  if (!yes || !no) return std::nullopt;
  const Int picks(b, flag);
  const Int written = (picks & Int(b, yes->first)) | ((picks ^ 1) & Int(b, no->first));
  choice.args = {flag, yes->second, no->second};
  const Ref value = yes->second == none  ? no->second
                    : no->second == none ? yes->second
                                         : b.append(choice);
  return std::pair(written.in(b), value);
}

bool Dependences::is_last(Carried& candidate) {
  const auto parts = split(candidate, candidate.next);
  if (!parts || parts->second == none) return false;
  std::tie(candidate.written, candidate.next) = *parts;
  trace_sources();
  return true;
}

void Dependences::classify(bool on_vectors) {
  u64 reductions = 0;
  for (Carried& own : carried) {
    u64 reached = sources_[own.next];
    for (std::size_t round = 0; round < carried.size(); ++round) {
      for (const Carried& other : carried)
        reached |= (reached & bit_of(other)) != 0 ? sources_[other.next] : 0;
    }
    if (!on_vectors && is_last(own)) {
      own.kind = Carried::Kind::last;
      reductions |= bit_of(own);
      continue;
    }
    if ((reached & bit_of(own)) == 0) continue;
    const bool reduces = is_reduction(own, own.next, true) && own.op != Op::count;
    own.kind = reduces ? Carried::Kind::reduction : Carried::Kind::serial;
    (reduces ? reductions : serial_) |= bit_of(own);
  }
  const auto require_clear = [&](Ref ref, u64 forbidden) {
    if ((sources_[ref] & forbidden) != 0) throw Unwidenable();
  };
  for (const Carried& own : carried) {
    const bool is_serial = own.kind == Carried::Kind::serial;
    if (own.kind == Carried::Kind::last) {
      for (const Ref ref : {own.next, own.written}) require_clear(ref, reductions | serial_);
      continue;
    }
    const bool is_reduction = own.kind == Carried::Kind::reduction;
    require_clear(own.next, (reductions | (is_serial ? 0 : serial_)) & ~bit_of(own));
    if (on_vectors ? !holds_vector(own.slot) : !(holds_vector(own.slot) ? is_serial : is_reduction))
      throw Unwidenable();
  }
  for (const LoopBody::Step& step : body_.steps) {
    require_clear(step.value, reductions | serial_);
    require_clear(step.condition != none ? step.condition : step.value, reductions | serial_);
  }
  for (const Ref flag : body_.exits) require_clear(flag, reductions | serial_);
  for (const auto& [ref, flag] : body_.conditions) {
    for (const Ref each : {ref, flag}) require_clear(each, reductions | serial_);
  }
  for (const Ref ref : effects) require_clear(ref, reductions);
  // A long chain gains nothing from the wide work around it.
  const auto serial_effects =
      std::ranges::count_if(effects, [&](Ref ref) { return is_serial(ref); });
  if (serial_ != 0 && (serial_effects == 0 || serial_effects > 2 * std::popcount(serial_)))
    throw Unwidenable();
  for (std::size_t i = 0; i < carried.size(); ++i) {
    const Ref flag = carried[i].written;
    if (flag != none && find(stamp_slot(flag)) == nullptr)
      carried.push_back({stamp_slot(flag), none, flag, Carried::Kind::stamp});
  }
}

}  // namespace synth::jit::wide

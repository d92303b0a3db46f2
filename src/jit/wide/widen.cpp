#include "jit/wide/widen.hpp"

#include <algorithm>

#include "jit/wide/lanes.hpp"
#include "jit/wide/parts.hpp"

namespace synth::jit {
namespace {

/// The vector registers whose values make simpler code: controls, counts and increments.
LoopBody::Constants find_steering(LoopBody& body, const machine::State& state) {
  std::vector<bool> steers(body.function.instrs.size());
  LoopBody::Constants constants;
  for (auto ref = static_cast<Ref>(steers.size()); ref-- > 0;) {
    const Instr& instr = body[ref];
    if (steers[ref] && instr.form == Form::get && instr.vector && body.inductions.invariant(ref))
      constants[instr.number] = state.vecs[instr.number - machine::int_slots];
    if (instr.form != Form::primitive || !instr.vector) continue;
    for (const Ref arg : instr.args) {
      if (arg != none && steers[ref] && body[arg].vector) steers[arg] = true;
    }

    const bool is_shift = instr.op >= Op::shl && instr.op <= Op::rotl;
    const bool advances = instr.is(Op::add) && body[instr.args[0]].form == Form::get &&
                          body.machine.values[body[instr.args[0]].number] == ref;
    for (const Ref arg : {instr.args[1], instr.is(Op::shuffle) ? instr.args[0] : instr.args[1]}) {
      if ((instr.is(Op::shuffle) || is_shift || advances) && body.inductions.invariant(arg))
        steers[arg] = true;
    }
  }
  return constants;
}

u64 trips_left(const LoopBody& body, const machine::State& state) {
  Present present(body.function, state);
  const auto now = [&](Ref ref) { return present.value(ref).value().lanes<u64>()[0]; };
  const u64 gap = now(body.repeats.a) - now(body.repeats.b);
  return (body.closing > 0 ? gap : 0 - gap) / std::abs(body.closing);
}

bool works_on_vectors(const LoopBody& body) {
  const auto is_vmx = [](const Instr& instr) {
    return instr.form == Form::get && instr.number >= slot_of(machine::slot::vr(0)) &&
           instr.number <= slot_of(machine::slot::saturated);
  };
  return body.machine.isa() == Isa::spu || std::ranges::any_of(body.function.instrs, is_vmx) ||
         std::ranges::any_of(body.steps,
                             [](const auto& step) { return step.access.log_size == 4; });
}

std::optional<Function> widen(std::unique_ptr<LoopBody> body, wide::Request request) {
  if (!body || !wide::is_plain(*body)) return std::nullopt;
  const machine::State& state = request.core.state;
  const bool on_vectors = works_on_vectors(*body);
  if (body->machine.isa() == Isa::spu && !body->exits.empty()) return std::nullopt;
  if (on_vectors && request.may_specialise()) {
    request.constants = find_steering(*body, state);
    if (!request.constants.empty())
      body = LoopBody::find(body->text(), body->machine.mode(), body->text().base, true,
                            request.constants);
    if (!body) return std::nullopt;
  }
  request.trips = trips_left(*body, state);
  try {
    const wide::Dependences dependences(*body, on_vectors,
                                        request.may_specialise() ? &state : nullptr);
    if (on_vectors) return wide::Parts(*body, dependences, request).build();
    for (int lane_size = wide::Lanes::least_size(*body);; lane_size *= 2) {
      try {
        return wide::Lanes(*body, dependences, request, lane_size).build();
      } catch (const wide::TooNarrow&) {
        if (lane_size == 8) throw;
      }
    }
  } catch (const wide::Unwidenable&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<Function> widen(const Text& loop, Mode mode, const machine::Core& core, int rung,
                              int vector_size) {
  const wide::Request request{core, rung, vector_size};
  auto body = LoopBody::find(loop, mode, loop.base, true);
  const bool may_skip = body && body->has_inner_branches && !works_on_vectors(*body);
  if (auto whole = widen(std::move(body), request); whole || !may_skip) return whole;
  return widen(LoopBody::find_shortest_way(loop, mode), request);
}

}  // namespace synth::jit

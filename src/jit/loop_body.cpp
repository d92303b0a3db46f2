#include "jit/loop_body.hpp"

#include <algorithm>

namespace synth::jit {
namespace {

constexpr u64 max_length = 600;

}  // namespace

std::unique_ptr<LoopBody> LoopBody::find(const Text& text, Mode mode, u64 head,
                                         bool unguarded_floats, const Constants& constants) {
  auto body = std::make_unique<LoopBody>(text.isa, mode);
  body->builder.add_block(1);
  body->machine.unguarded_floats = unguarded_floats;

  for (const auto& [slot, value] : constants)
    body->machine.values[slot] = body->builder.constant(value);
  return body->translate(text, head) ? std::move(body) : nullptr;
}

void LoopBody::join(const Arrival& arrival, bool is_first) {
  for (Slot slot = 0; slot < slot_count; ++slot) {
    Ref own = machine.values[slot];
    Ref other = arrival.values[slot];
    if (is_first || own == other) {
      machine.values[slot] = other;
      continue;
    }
    // A side that has not touched the register has its value from the iteration before.
    if (own == none || other == none) {
      machine.values[slot] = none;
      (own == none ? own : other) = machine.read(slot);
    }
    machine.values[slot] =
        own == other ? own
        : holds_vector(slot)
            ? builder.append(
                  {.form = Form::choose, .vector = true, .args = {arrival.flag, other, own}})
            : builder.primitive(Op::select, Lane::u64, arrival.flag, other, own);
  }
}

bool LoopBody::translate(const Text& text, u64 head) {
  std::multimap<u64, Arrival> ahead;
  Int reached = 1;
  bool falls_in = true;
  machine.intercept = [&](const Access& access) {
    steps.push_back({access, none, !ahead.empty()});
    return Place{};
  };
  for (u64 at = head; text.contains(at) && at < head + 4 * max_length; at += 4) {
    for (auto next = ahead.begin(); next != ahead.end() && next->first == at;
         next = ahead.erase(next)) {
      join(next->second, !falls_in);
      reached = (std::exchange(falls_in, true) ? reached : 0) | Int(builder, next->second.flag);
    }
    if (!falls_in) return false;
    if (ahead.empty()) reached = 1;
    const std::size_t first = function.instrs.size();
    const auto outcome = machine.translate(at, text.at(at));
    for (auto ref = static_cast<Ref>(first); ref < std::ssize(function.instrs); ++ref) {
      const Form form = function[ref].form;
      // The sides that wait have not changed the register either.
      for (auto& [target, arrival] : ahead) {
        if (form == Form::get && arrival.values[function[ref].number] == none)
          arrival.values[function[ref].number] = ref;
      }
      if (form == Form::load || form == Form::store)
        steps.back().value = form == Form::load ? ref : function[ref].args[2];
      has_conditional_effects |= form == Form::guest_float && !ahead.empty();
    }
    if (outcome.interpret) return false;
    if (outcome.target == none) continue;
    if (!builder.is_constant(outcome.target)) return false;
    const u64 target = function[outcome.target].scalar();
    if (target == head && ahead.empty()) {
      text_ = {text.isa, head, text.words.subspan((head - text.base) / 4, (at - head) / 4 + 1)};
      machine.intercept = nullptr;
      return find_count(outcome.taken);
    }
    if (target <= at) return false;
    const Int taken(builder, outcome.taken);
    ahead.emplace(target, Arrival{(reached & taken).in(builder), machine.values});
    reached = reached & (taken ^ 1);
    falls_in = !builder.is_constant(outcome.taken) || function[outcome.taken].scalar() == 0;
    has_branches = true;
  }
  return false;
}

bool LoopBody::find_count(Ref taken) {
  // A channel may use up the time slice, which a counted loop shares out in advance.
  if (machine.writes[slot_of(::synth::machine::slot::budget)]) return false;
  repeats = builder.condition(taken);
  const auto step_a = inductions.step(repeats.a);
  const auto step_b = inductions.step(repeats.b);
  if (!step_a || !step_b || (*step_a == 0) == (*step_b == 0)) return false;
  closing = *step_b - *step_a;
  return repeats.op == Op::ne || (repeats.op != Op::eq && closing > 0);
}

}  // namespace synth::jit

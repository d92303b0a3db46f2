#include "jit/loop_body.hpp"

#include <algorithm>

namespace synth::jit {
namespace {

constexpr u64 max_length = 600;

}  // namespace

std::unique_ptr<LoopBody> LoopBody::find(const Text& text, Mode mode, u64 head,
                                         bool unguarded_floats, const Constants& constants) {
  for (u64 end = head + 4 * max_length;;) {
    auto body = std::make_unique<LoopBody>(text.isa, mode);
    body->machine.unguarded_floats = unguarded_floats;
    for (const auto& [slot, value] : constants)
      body->machine.values[slot] = body->builder.constant(value);
    if (!body->translate(text, head, end)) return nullptr;
    if (body->ahead_.empty()) return body;
    end = head + body->text_.words.size_bytes();  // only now is it known which branches leave
  }
}

std::unique_ptr<LoopBody> LoopBody::find_shortest_way(const Text& loop, Mode mode) {
  auto body = std::make_unique<LoopBody>(loop.isa, mode);
  body->skips_ = body->machine.unguarded_floats = true;
  if (!body->translate(loop, loop.base, loop.base + loop.words.size_bytes())) return nullptr;
  return body;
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

void LoopBody::note_instructions(Ref first, Ref condition) {
  for (Ref ref = first; ref < std::ssize(function.instrs); ++ref) {
    const Instr instr = function[ref];
    // The sides that wait have not changed the register either.
    for (auto& [target, arrival] : ahead_) {
      if (instr.form == Form::get && arrival.values[instr.number] == none)
        arrival.values[instr.number] = ref;
    }
    if (instr.form == Form::load || instr.form == Form::store) {
      steps.back().value = instr.form == Form::load ? ref : instr.args[2];
      steps.back().condition = condition;
    }
    if (instr.form == Form::guest_float && condition != none) conditions[ref] = condition;
    if (instr.form == Form::exit_if)
      exits.push_back(builder.primitive(instr.op, instr.lane, instr.args[0], instr.args[1]));
  }
}

bool LoopBody::translate(const Text& text, u64 head, u64 end) {
  Int reached = 1;
  bool falls_in = true;
  machine.intercept = [&](const Access& access) {
    steps.push_back({machine.pc(), access, none, none});
    return Place{};
  };
  for (u64 at = head; text.contains(at) && at < end; at += 4) {
    for (auto next = ahead_.begin(); next != ahead_.end() && next->first == at;
         next = ahead_.erase(next)) {
      join(next->second, !falls_in);
      reached = (std::exchange(falls_in, true) ? reached : 0) | Int(builder, next->second.flag);
    }
    if (!falls_in) return false;
    if (ahead_.empty()) reached = 1;
    if (ahead_.empty() && exits.empty()) written_before_exits = machine.writes;
    const auto first = static_cast<Ref>(function.instrs.size());
    const auto outcome = machine.translate(at, text.at(at));
    note_instructions(first, ahead_.empty() ? none : reached.in(builder));
    if (outcome.interpret) return false;
    if (outcome.target == none) continue;
    if (!builder.is_constant(outcome.target)) return false;
    const u64 target = function[outcome.target].scalar();
    if (target == head) {
      text_ = {text.isa, head, text.words.subspan((head - text.base) / 4, (at - head) / 4 + 1)};
      machine.intercept = nullptr;
      return !ahead_.empty() || find_count(outcome.taken);
    }
    if (target <= at) return false;
    const Int taken(builder, outcome.taken);
    falls_in = !builder.is_constant(outcome.taken) || function[outcome.taken].scalar() == 0;
    if (target >= end) {
      exits.push_back((reached & taken).in(builder));
      has_breaks = true;
      continue;
    }
    has_inner_branches = true;
    if (skips_) {
      if (std::exchange(falls_in, true)) exits.push_back((taken ^ 1).in(builder));
      at = target - 4;
      continue;
    }
    ahead_.emplace(target, Arrival{(reached & taken).in(builder), machine.values});
    reached = reached & (taken ^ 1);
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

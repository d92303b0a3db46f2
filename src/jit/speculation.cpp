#include "jit/speculation.hpp"

#include <algorithm>

#include "jit/ladder.hpp"
#include "jit/loop_body.hpp"
#include "jit/watched_floats.hpp"

namespace synth::jit {
namespace {

namespace p = prim;

bool is_pure(const LoopBody& body) {
  const auto is_simple = [&](Ref ref) {
    const Form form = body[ref].form;
    return form == Form::get || form == Form::set || form == Form::load ||
           form == Form::primitive || form == Form::guest_float;
  };
  return body.exits.empty() && body.conditions.empty() &&
         std::ranges::all_of(body.function.blocks[0].code, is_simple);
}

constexpr int entry = 0, loop = 1, end = 2;  // the blocks

class Speculator {
 public:
  explicit Speculator(const LoopBody& body)
      : body_(body),
        last_(body.machine.values),
        f_{.blocks = {{}, {.weight = 64, .loop = loop, .loop_head = true}, {}},
           .guest_length = body.length()},
        b_(f_),
        m_(b_, Isa::spu, body.machine.mode()),
        floats_(b_, body.machine.float_use),
        feeds_floats_(body.function.instrs.size()),
        feeds_others_(body.function.instrs.size()) {
    for (const Instr& user : body.function.instrs) {
      for (const Ref arg : user.args) {
        if (arg == none || user.form == Form::set) continue;
        (user.form == Form::guest_float ? feeds_floats_ : feeds_others_)[arg] = true;
      }
    }
    for_each(body.machine.writes, [&](Slot slot) { feeds_others_[last_[slot]] = true; });
    for (const LoopBody::Step& step : body.steps) addresses_[step.value] = step.access.address;
  }

  Function build() {
    const Slot budget = slot_of(machine::slot::budget);
    const u64 head = body_.text().base;
    const Edge give_up{.pc = b_.constant(head), .rung = ladder::narrow};
    m_.leave_if(floats_.is_likely_to_fail, give_up);
    local_store_ = m_.get(machine::slot::local_store).in(b_);
    Edge enter{loop, {m_.read(budget), b_.constant(V128{})}};
    const Int left = {b_, b_.add_parameter(loop, false)};
    Vec& greatest = floats_.greatest[16] = {b_, b_.add_parameter(loop, true)};
    std::vector<Ref> carried;
    for (const Ref ref : body_.function.blocks[0].code) {
      if (body_[ref].form != Form::get) continue;
      const Slot slot = body_[ref].number;
      values_[ref] = m_.read(slot);
      if (!body_.machine.writes[slot]) continue;
      enter.args.push_back(std::exchange(values_[ref], b_.add_parameter(loop, holds_vector(slot))));
      carried.push_back(ref);
    }
    std::vector<Ref> next(enter.args.size());

    b_.enter(loop, entry);
    for (const Ref first : carried) {
      const Slot slot = body_[first].number;
      const bool stays_float = feeds_floats_[first] && !feeds_others_[first];
      next[b_[values_[first]].number] = stays_float ? value(last_[slot]) : exact(last_[slot]);
      if (stays_float) feeds_floats_[last_[slot]] = true;
    }
    for (const Ref ref : body_.function.blocks[0].code) {
      if (body_[ref].form == Form::guest_float) feeds_floats_[ref] ? value(ref) : exact(ref);
    }
    const Condition& test = body_.repeats;
    const Int repeats(b_, b_.primitive(test.op, test.lane, exact(test.a), exact(test.b)));
    next[0] = (left - u64(body_.length())).in(b_);
    next[1] = greatest.in(b_);
    const Condition goes_on = b_.condition((repeats & p::gt<s64>(Int(b_, next[0]), u64{0})).in(b_));

    b_.enter(end);
    const Int pc = p::select(repeats, head, head + body_.text().words.size_bytes());
    Edge keep{.writes = {{budget, next[0]}}, .pc = pc.in(b_), .cost = 0};
    for_each(body_.machine.writes, [&](Slot slot) {
      keep.writes.push_back({slot, exact(last_[slot])});
    });
    const Condition fails = b_.condition(floats_.failure().in(b_));

    f_.blocks[entry].next = std::move(enter);
    f_.blocks[loop].condition = goes_on;
    f_.blocks[loop].taken = {loop, std::move(next)};
    f_.blocks[loop].next = {end};
    f_.blocks[end].condition = fails;
    f_.blocks[end].taken = give_up;
    f_.blocks[end].next = std::move(keep);
    return std::move(f_);
  }

 private:
  /// A float result is as the host has it.
  Ref value(Ref ref) {
    if (ref == none) return none;
    if (const auto known = values_.find(ref); known != values_.end()) return known->second;
    const Ref computed = compute(ref);
    return values_[ref] = computed;
  }

  Ref compute(Ref ref) {
    const Instr& instr = body_[ref];
    if (instr.form == Form::constant) return b_.constant_like(instr);
    if (instr.form == Form::load) {
      return b_.append({.form = Form::load,
                        .vector = true,
                        .args = {local_store_, exact(addresses_.at(ref)), none}});
    }
    std::array<Ref, 3> x{};
    // The addend goes first, since it is where a chain continues.
    for (const int i : {2, 0, 1})
      x[i] = instr.form == Form::primitive ? exact(instr.args[i]) : value(instr.args[i]);
    if (instr.form == Form::primitive) return b_.primitive(instr.op, instr.lane, x[0], x[1], x[2]);
    return floats_.compute(instr, {Vec(b_, x[0]), Vec(b_, x[1]), Vec(b_, x[2])}).in(b_);
  }

  Ref exact(Ref ref) {
    if (ref == none || body_[ref].form != Form::guest_float) return value(ref);
    const auto [known, added] = settled_.try_emplace(ref, none);
    if (added) known->second = floats_.settle({b_, value(ref)}).in(b_);
    return known->second;
  }

  const LoopBody& body_;
  const SlotValues& last_;
  Function f_;
  Builder b_;
  IrMachine m_;
  WatchedFloats floats_;
  // By value of the body
  std::vector<bool> feeds_floats_;
  std::vector<bool> feeds_others_;
  std::map<Ref, Ref> addresses_;
  std::map<Ref, Ref> values_;
  std::map<Ref, Ref> settled_;

  Ref local_store_ = none;
};

}  // namespace

std::optional<Function> speculate(const Text& loop, Mode mode) {
  const auto body = loop.isa == Isa::spu ? LoopBody::find(loop, mode, loop.base, true) : nullptr;
  if (!body || !WatchedFloats::suit(body->machine.float_use) || !is_pure(*body))
    return std::nullopt;
  return Speculator(*body).build();
}

}  // namespace synth::jit

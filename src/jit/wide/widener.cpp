#include "jit/wide/widener.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace synth::jit::wide {
namespace {

namespace p = prim;
using Kind = Carried::Kind;

constexpr int loop_block = 1, loop_number = 1;
constexpr int prefetch_distance = 4096;
constexpr float loop_weight = 64;

/// In groups.
constexpr u64 long_loop = 200;

/// A long loop computes several groups side by side, and a trip is always whole iterations.
int choose_copies(const Dependences& dependences, const LoopBody& body, const Request& request,
                  int count) {
  const int factor = dependences.rolling.factor;
  const int length = body.length() / factor;
  const bool interleaves =
      request.may_specialise() && !dependences.exits_first &&
      request.trips * factor >= long_loop * count &&
      std::ranges::count(dependences.carried, Kind::serial, &Carried::kind) == 0;
  const int most = length > 200 ? 1 : length > 28 || request.vector_size < 64 ? 2 : 4;
  return std::lcm(interleaves ? most : 1, factor / std::gcd(factor, count));
}

/// How many copies take turns, each with totals of its own. With 16 registers, more would spill.
int side_by_side(const Dependences& dependences, const Request& request, int copies) {
  if (request.vector_size == 64) return copies;
  const auto totals = std::ranges::count(dependences.carried, Kind::reduction, &Carried::kind);
  return std::min(copies, totals > 1 ? 1 : 2);
}

/// Reorders the code after `starts[0]`, in which each start begins a copy, so that `together`
/// copies at a time take turns.
void interleave(Function& function, int block, std::span<const std::size_t> starts, int together) {
  using Turn = std::pair<std::ptrdiff_t, std::size_t>;
  std::vector<Ref>& code = function.blocks[block].code;
  std::map<Ref, Turn> turns;
  for (std::size_t at = starts[0]; at < code.size(); ++at) {
    const auto start = std::prev(std::ranges::upper_bound(starts, at));
    Turn turn{(start - starts.begin()) / together, at - *start};
    for (const Ref arg : function[code[at]].args) turn = std::max(turn, turns[arg]);
    turns[code[at]] = turn;
  }
  std::ranges::stable_sort(std::span(code).subspan(starts[0]), {},
                           [&](Ref ref) { return turns[ref]; });
}

}  // namespace

Function Widener::with_entry_block(const LoopBody& body, int vector_size) {
  Function function{.guest_length = body.length(),
                    .vector_size = vector_size,
                    .hides_float_flags = body.machine.float_use.vmx};
  function.blocks.emplace_back();
  return function;
}

Widener::Widener(LoopBody& body, const Dependences& dependences, const Request& request, int count)
    : body_(body),
      dependences_(dependences),
      request_(request),
      count_(count),
      copies_(choose_copies(dependences, body, request, count)),
      function_(with_entry_block(body, request.vector_size)),
      b_(function_),
      entry_(b_, body, dependences, request, trip_),
      floats_(b_, entry_, ladder::care_of(request.rung)) {
  entry_.decide([&] { return p::ge(entry_.trips * u64(factor_), long_loop * count); });
}

Ref Widener::spread(Ref value, int size) {
  return size <= 16 || b_.is_constant(value) ? value : b_.rearrange(Form::spread, size, value);
}

Ref Widener::fold_parts(Op op, Lane lane, std::span<const Ref> totals) {
  Ref whole = totals[0];
  for (const Ref total : totals.subspan(1)) whole = b_.primitive(op, lane, whole, total);
  const int parts = b_[whole].size / 16;
  Ref result = parts > 1 ? b_.rearrange(Form::part, 16, whole) : whole;
  for (int i = 1; i < parts; ++i)
    result = b_.primitive(op, lane, result, b_.rearrange(Form::part, 16, whole, none, i));
  return result;
}

Int Widener::offset(s64 step) {
  if (step == 0) return 0;
  const auto [entry, added] = offsets_.try_emplace(step, none);
  if (added) entry->second = b_.add_parameter(loop_block, false);
  return {b_, entry->second};
}

LoopPlan::Stream Widener::stream(int step) const {
  LoopPlan::Stream own = entry_.plan.streams[step].value();
  own.step /= factor_;
  return own;
}

Instr Widener::access(Form form, int step, int size, int iteration) {
  const LoopPlan::Stream own = stream(step);
  return {.form = form,
          .vector = true,
          .args = {own.first.base.in(b_), offset(own.step).in(b_), none},
          .number = static_cast<int>((copy_ * count_ + iteration) * own.step),
          .size = static_cast<u8>(size)};
}

bool Widener::is_huge(int step, u64 alignment) {
  const LoopPlan::Stream own = stream(step);
  return body_.machine.isa() == Isa::ppc &&
         entry_.decide([&] { return p::gt(own.room, machine::Memory::largest_cached); }) &&
         entry_.decide([&] {
           return p::eq(own.first.base & (alignment - 1), u64{0}) &
                  p::gt(entry_.trips * u64(own.step * factor_), u64{4096});
         });
}

Ref Widener::load_group(int step, int size) {
  Instr instr = access(Form::load, step, size);
  const Ref loaded = b_.append(instr);
  if ((copy_ * size) % 64 == 0 && is_huge(step, 1)) {
    instr.form = Form::prefetch;
    instr.number += prefetch_distance;
    b_.append(instr);
  }
  return loaded;
}

void Widener::store_group(int step, int size, Ref value) {
  const Ref address = body_.steps[step].access.address;
  const auto is_there = [&](const LoopBody::Step& other) {
    return other.access.address == address;
  };
  // A line that the loop has loaded is in the cache already.
  const bool streams =
      size >= 32 && std::ranges::count_if(body_.steps, is_there) == 1 && is_huge(step, 16);
  for (int part = 0; part < (streams ? size / 16 : 1); ++part) {
    Instr instr = access(streams ? Form::stream : Form::store, step, streams ? 16 : size);
    instr.number += 16 * part;
    instr.args[2] = streams ? b_.rearrange(Form::part, 16, value, none, part) : value;
    b_.append(instr);
  }
}

Ref Widener::value(Ref ref, Lane lane) {
  if (in_chain() && !dependences_.is_serial(ref)) {
    const int iteration = std::exchange(iteration_, -1);
    const Ref wide = value(ref, lane);
    iteration_ = iteration;
    const bool is_uniform = b_.is_constant(wide) || b_[wide].form == Form::spread;
    return is_uniform ? b_.rearrange(Form::part, 16, wide) : pick(wide, lane, iteration);
  }
  auto& known = in_chain() ? chain_values_ : wide_values_;
  if (const auto found = known.find({ref, lane}); found != known.end()) return found->second;
  const Ref lowered = lower(ref, lane);
  return known[{ref, lane}] = lowered;
}

Floats::Operands Widener::operands_of(Ref ref, Lane lane, int size) {
  const Instr instr = body_[ref];
  const auto condition = instr.number >= 0 ? body_.conditions.find(ref) : body_.conditions.end();
  Floats::Operands operands;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Ref arg = instr.args[i];
    Ref lowered = value(arg, lane);
    const Ref uniform = b_[lowered].form == Form::spread ? b_[lowered].args[0] : lowered;
    if (b_.is_constant(lowered) && size > 16) lowered = b_.rearrange(Form::spread, size, lowered);
    operands[i] = {b_, lowered};
    if (condition != body_.conditions.end()) {
      const Vec active(b_, lanes_where(condition->second, p::size_of(lane)));
      operands[i] =
          p::select(active, operands[i], lane == Lane::f64 ? p::all<f64>(1) : p::all<f32>(1));
      continue;
    }
    if (!body_.inductions.invariant(arg)) continue;
    lane == Lane::f64 ? floats_.learn_size<f64>(operands[i], {b_, uniform})
                      : floats_.learn_size<f32>(operands[i], {b_, uniform});
  }
  return operands;
}

bool Widener::propagates(Ref ref) const {
  const bool has_successor = in_chain() && iteration_ + 1 < count_;
  return dependences_.propagates(ref) ||
         (has_successor && std::ranges::any_of(dependences_.carried, [&](const Carried& carried) {
            return carried.next == ref && dependences_.propagates(carried.first);
          }));
}

void Widener::compute_group(States& states) {
  if (copy_ > 0) {
    wide_values_.clear();
    begin_group();
  }
  const auto own = [&](Slot slot) -> Ref& { return states[slot][copy_ % states[slot].size()]; };
  for (const Carried& carried : dependences_.carried) states_[carried.slot] = own(carried.slot);
  for (const Ref flag : body_.exits) exiting_ = exiting_ | Vec(b_, lanes_where(flag, std::nullopt));
  if (dependences_.exits_first) give_up_if(std::exchange(exiting_, {}));
  const auto compute = [&](bool serial) {
    for (const Ref ref : dependences_.effects) {
      if (dependences_.is_serial(ref) == serial) compute_effect(ref);
    }
    for (const Carried& carried : dependences_.carried) {
      if ((carried.kind == Kind::serial) == serial) own(carried.slot) = advance(carried);
    }
  };
  compute(false);
  for (int step = 0; step < std::ssize(body_.steps); ++step) {
    const auto [pc, access, value, condition] = body_.steps[step];
    // The narrow rung overwrites what goes to a fixed address.
    if (!access.write || stream(step).step == 0 || !dependences_.rolling.keeps(step)) continue;
    const Ref mask = condition != none ? lanes_where(condition, 1 << access.log_size) : none;
    stores_.push_back({step, copy_, stored_value(step), mask});
  }
  for (iteration_ = 0; iteration_ < count_; ++iteration_) {
    chain_values_.clear();
    compute(true);
    for (const Carried& carried : dependences_.carried) {
      if (carried.kind == Kind::serial) states_[carried.slot] = own(carried.slot);
    }
  }
  iteration_ = -1;
}

void Widener::commit(const Store& own) {
  copy_ = own.copy;
  if (own.mask == none) return store(own.step, own.value);
  const int lane_size = 1 << body_.steps[own.step].access.log_size;
  const int size = count_ * lane_size;
  if (size < 16 || (lane_size < 4 && request_.vector_size < 64)) throw Unwidenable();
  Instr instr = access(Form::masked_store, own.step, size);
  instr.lane = p::integer_lane(lane_size, false);
  instr.args = {(Int(b_, instr.args[0]) + Int(b_, instr.args[1])).in(b_), own.mask, own.value};
  b_.append(instr);
}

void Widener::leave(const States& states, const Int& iterations, Reason reason) {
  const bool has_failed = reason == Reason::failed;
  const int rung = has_failed && ladder::care_of(request_.rung) + 1 < ladder::levels
                       ? request_.rung + 1
                       : ladder::narrow;
  std::vector<Write> writes;
  for (const Carried& carried : dependences_.carried) {
    if (carried.kind != Kind::stamp) writes.push_back({carried.slot, finish(carried, states)});
  }
  for_each(body_.machine.writes & body_.machine.reads, [&](Slot slot) {
    if (body_.inductions.increment(slot) != none)
      writes.push_back({slot, entry_.plan.advanced(slot, entry_.initial(slot), iterations)});
  });
  const Slot slot = slot_of(machine::slot::budget);
  const u64 length = body_.length();
  Int budget = Int(b_, entry_.initial(slot)) - p::div(iterations, u64(trip_)) * length;
  // After a few slow iterations, which may set the flag in question, the next slice tries again.
  if (has_failed && rung == ladder::narrow)
    budget = p::min<s64>(budget, 2 * length * trip_ + 2 * length);
  writes.push_back({slot, budget.in(b_)});
  Edge exit = entry_.exit_to(rung);
  exit.writes = std::move(writes);
  if (reason == Reason::finished) {
    // The next slice goes on from here, with its streams as well aligned as they were.
    const Condition slice_ends = b_.condition(p::ge<s64>(Int(length), budget).in(b_));
    function_.blocks[b_.block()].condition = slice_ends;
    function_.blocks[b_.block()].taken = {.writes = exit.writes, .pc = exit.pc};
  }
  function_.blocks[b_.block()].next = std::move(exit);
}

void Widener::bail_out_if(const Int& flag, Reason reason) {
  const Ref ref = flag.in(b_);
  if (b_.is_constant(ref) && b_[ref].scalar() == 0) return;
  bails_.push_back({b_.block(), ref, reason});
  const int next = b_.add_block(loop_weight, loop_number);
  function_.blocks[b_.block()].next = {next};
  b_.enter(next, 0);
}

Function Widener::build() {
  b_.add_block(loop_weight, loop_number);
  b_.enter(loop_block, 0);
  Edge enter{loop_block};
  States before;
  const int together = side_by_side(dependences_, request_, copies_);
  for (const Carried& carried : dependences_.carried) {
    const Ref initial = entry_.ahead([&] { return start(carried); });
    for (int copy = 0; copy < (carried.kind == Kind::reduction ? together : 1); ++copy) {
      before[carried.slot].push_back(b_.add_parameter(loop_block, true, 64, b_[initial].size));
      enter.args.push_back(initial);
    }
  }
  States after = before;
  const int compute_block = b_.block();
  std::vector<std::size_t> starts;
  for (copy_ = 0; copy_ < copies_; ++copy_) {
    starts.push_back(function_.blocks[compute_block].code.size());
    compute_group(after);
  }
  if (b_.block() == compute_block) interleave(function_, compute_block, starts, together);
  give_up_if(exiting_);
  if (watched_) bail_out_if(watched_->failure(), Reason::failed);
  for (const Int& failed : floats_.failures()) bail_out_if(failed, Reason::failed);
  for (const Store& own : stores_) commit(own);
  if (offsets_.empty()) offset(1);
  Edge again{loop_block};
  for (const Carried& carried : dependences_.carried)
    std::ranges::copy(after[carried.slot], std::back_inserter(again.args));
  again.args.resize(function_.blocks[loop_block].parameters.size());
  enter.args.resize(again.args.size(), b_.constant(u64{0}));
  for (const auto& [step, parameter] : offsets_)
    again.args[b_[parameter].number] = (Int(b_, parameter) + u64(step * count_ * copies_)).in(b_);
  const auto [step, counter] = *offsets_.rbegin();
  const Int next(b_, again.args[b_[counter].number]);
  const Condition goes_on =
      b_.condition(p::ne(next, entry_.plan.count * u64(step * factor_)).in(b_));

  const int commit_block = b_.block();
  const int end = b_.add_block(1);
  b_.enter(end);
  leave(after, entry_.plan.count, Reason::finished);
  for (const Bail& bail : bails_) {
    b_.enter(b_.add_block(0.01F));
    const Int distance = step > 0 ? Int(b_, counter) : 0 - Int(b_, counter);
    leave(before, p::div(distance, u64(std::abs(step) * factor_)), bail.reason);
    function_.blocks[bail.block].condition = b_.condition(bail.flag);
    function_.blocks[bail.block].taken = {b_.block()};
  }
  function_.blocks[0].next = std::move(enter);
  function_.blocks[loop_block].loop_head = true;
  function_.blocks[commit_block].condition = goes_on;
  function_.blocks[commit_block].taken = std::move(again);
  function_.blocks[commit_block].next = {end};
  return std::move(function_);
}

}  // namespace synth::jit::wide

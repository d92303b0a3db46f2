#include "jit/translate.hpp"

#include <algorithm>
#include <cmath>

#include "jit/loop_plan.hpp"

namespace synth::jit {
namespace {

class Translator {
 public:
  Translator(Function& function, const Text& text, Mode mode, const Region& region,
             const OwnLoop* own_loop)
      : function_(function),
        own_loop_(own_loop),
        b_(function),
        m_(b_, text.isa, mode),
        text_(text),
        nodes_(region.nodes),
        starts_(nodes_.size()) {}

  void run() {
    b_.add_block(1);
    if (function_.rounds_to_nearest) b_.append({.form = Form::set_rounding});
    starts_[0].arrivals.push_back({0, &Block::next, m_.values});
    for (int n = 0; n < static_cast<int>(nodes_.size()); ++n) {
      m_.passing.reset();
      begin_node(n);
      m_.passing =
          nodes_[n].loop >= 0 ? nodes_[nodes_[n].loop].loop_writes & ~m_.deferred : SlotSet();
      m_.intercept = [&](const Access& access) {
        return nodes_[n].loop >= 0 ? unchecked_place(nodes_[n].loop, access) : std::nullopt;
      };
      end_node(n, translate_node(m_, text_, nodes_[n]));
    }
  }

 private:
  using Side = Edge Block::*;

  /// An edge to a node that has no block yet.
  struct Arrival {
    int block;
    Side side;
    SlotValues values;
  };
  struct Start {
    std::vector<Arrival> arrivals;
    int block = -1;
    int preheader = -1;
    SlotSet deferred;      // in its loop
    Int least_budget = 0;  // at which its loop leaves
    std::map<u64, Place> unchecked;
    int distance = 0;  // the most instructions on a way here from the entry, loops aside
  };

  static float weight(int depth) { return std::pow(8.0F, static_cast<float>(std::min(depth, 6))); }

  /// Makes the block that the arrivals meet in. Values that differ between them are passed as
  /// parameters if deferred, and are otherwise read from memory again.
  int join(const std::vector<Arrival>& arrivals, int depth, int loop) {
    const int block = b_.add_block(weight(depth), loop);
    m_.values = arrivals.front().values;
    for (const Arrival& arrival : arrivals)
      (function_.blocks[arrival.block].*arrival.side).block = block;
    for (Slot slot = 0; arrivals.size() > 1 && slot < slot_count; ++slot) {
      const auto agrees = [&](const Arrival& a) { return a.values[slot] == m_.values[slot]; };
      if (std::ranges::all_of(arrivals, agrees)) continue;
      m_.values[slot] = none;
      if (!m_.deferred[slot]) continue;
      m_.receive(block, slot);
      for (const Arrival& a : arrivals)
        (function_.blocks[a.block].*a.side).args.push_back(a.values[slot]);
    }
    return block;
  }

  void begin_node(int n) {
    const Region::Node& node = nodes_[n];
    Start& start = starts_[n];
    if (node.loop == n) return begin_innermost_loop(n);
    m_.deferred = node.loop >= 0 ? starts_[node.loop].deferred : SlotSet();
    start.block = join(start.arrivals, node.depth, node.loop);
    b_.enter(start.block, node.loop >= 0 ? starts_[node.loop].preheader : -1);
    if (!node.is_head) return;
    for (Slot slot = 0; slot < slot_count; ++slot) {
      Ref& value = m_.values[slot];
      if (value != none && (node.loop_writes[slot] || !b_.is_constant(value))) value = none;
    }
  }

  /// A long counted loop has translations of its own. One that can end early has to prove long.
  void leave_if_long(int n, LoopBody& body) {
    constexpr u64 long_loop = 24, proof = 64;
    if (body.has_breaks) return leave_after(n, proof);
    m_.leave_if(prim::ge(LoopPlan(m_, body).count, long_loop),
                {.pc = b_.constant(nodes_[n].address)});
  }

  /// The loop then starts afresh.
  void leave_after(int n, const Int& iterations) {
    const Int left = m_.get(machine::slot::budget) - iterations * u64(nodes_[n].loop_length);
    starts_[n].least_budget = prim::max<s64>(left, starts_[n].least_budget);
  }

  /// The loop leaves before an evenly moving access would reach the end of its window.
  void drop_checks(int n, LoopBody& body) {
    auto [iterations, places] = LoopPlan(m_, body).find_unchecked();
    if (places.empty()) return;
    m_.leave_if(prim::eq(iterations, u64{0}),
                {.pc = b_.constant(nodes_[n].address), .interpret = true});
    leave_after(n, iterations);
    starts_[n].unchecked = std::move(places);
  }

  std::optional<Place> unchecked_place(int loop, const Access& access) {
    const auto found = starts_[loop].unchecked.find(m_.pc());
    if (found == starts_[loop].unchecked.end()) return std::nullopt;
    Place place = found->second;
    place.index = Int(b_, access.address) ^ place.index;
    return place;
  }

  /// Scheduled code has a register for each passing value. Every exit would keep all those alive,
  /// far more than the host has, so they are stored as they are made.
  static SlotSet worth_deferring(const Region::Node& head) {
    constexpr std::size_t most_vectors = 10;
    const SlotSet vectors = SlotSet().set() << machine::int_slots;
    const SlotSet passing = head.loop_writes & vectors & ~head.loop_reads;
    return head.loop_writes &
           ((head.loop_writes & vectors).count() > most_vectors ? ~passing : SlotSet().set());
  }

  void begin_innermost_loop(int n) {
    const Region::Node& node = nodes_[n];
    Start& start = starts_[n];
    m_.deferred.reset();
    b_.enter(join(start.arrivals, node.depth - 1, -1));
    const auto found =
        own_loop_ == nullptr ? LoopBody::find(text_, m_.mode(), node.address) : nullptr;
    LoopBody* const body = own_loop_ != nullptr ? &own_loop_->body : found.get();
    if (found) leave_if_long(n, *found);
    // A widened loop may have handed over for one rare branch.
    constexpr u64 until_next_try = 256;
    if (own_loop_ != nullptr && own_loop_->is_tail && body->has_inner_branches)
      leave_after(n, until_next_try);
    start.deferred = worth_deferring(node);
    m_.deferred = start.deferred;
    for_each(m_.deferred, [&](Slot slot) { m_.read(slot); });
    float loop_weight = weight(node.depth);
    // The few trips that a long widened SPU loop leaves over are not worth a plan and a copy.
    const bool is_brief =
        own_loop_ != nullptr && own_loop_->is_tail && text_.isa == Isa::spu && node.length > 24;
    if (own_loop_ != nullptr && node.taken == n && node.length == own_loop_->body.length() &&
        !is_brief) {
      m_.deferred = node.loop_writes;
      for_each(m_.deferred, [&](Slot slot) { m_.read(slot); });
      add_counted_loop(m_, *own_loop_, node, loop_weight);
      m_.defer_only(start.deferred);
      loop_weight /= 4;
    } else if (body != nullptr && body->length() == node.loop_length && !is_brief) {
      drop_checks(n, *body);
    }
    for_each(node.loop_writes & ~start.deferred, [&](Slot slot) { m_.values[slot] = none; });
    for_each(node.loop_reads, [&](Slot slot) { m_.read(slot); });
    start.preheader = b_.block();
    start.block = b_.add_block(loop_weight, n);
    function_.blocks[start.block].loop_head = true;
    function_.blocks[start.preheader].next = {start.block, deferred_values(m_)};
    for_each(m_.deferred, [&](Slot slot) { m_.receive(start.block, slot); });
    b_.enter(start.block, start.preheader);
  }

  void end_node(int n, IrMachine::Outcome outcome) {
    const Region::Node& node = nodes_[n];
    const u64 end = node.end();
    const int block = b_.block();
    m_.flush();
    if (outcome.interpret) {
      function_.blocks[block].next = m_.leave(b_.constant(end - 4), true);
    } else if (outcome.target == none) {
      connect(n, block, &Block::next, node.next, b_.constant(end));
    } else if (node.next < 0 && b_.is_constant(outcome.taken) && b_[outcome.taken].scalar() != 0) {
      connect(n, block, &Block::next, node.taken, outcome.target);
    } else {
      function_.blocks[block].condition = b_.condition(outcome.taken);
      connect(n, block, &Block::taken, node.taken, outcome.target);
      connect(n, block, &Block::next, node.next, b_.constant(end));
    }
  }

  /// Points a side of `block`, which ends node `from`, at node `to` or else at guest address `pc`.
  void connect(int from, int block, Side side, int to, Ref pc) {
    const int distance = starts_[from].distance + nodes_[from].length;
    Edge edge;
    if (to < 0) {
      edge = m_.leave(pc, false);
      edge.cost = distance;
    } else if (to <= from) {
      edge.block = add_latch(block, nodes_[from].loop == to, to, pc);
    } else {
      starts_[to].arrivals.push_back({block, side, m_.values});
      starts_[to].distance = std::max(starts_[to].distance, distance);
    }
    if (to >= 0 && nodes_[to].loop != nodes_[from].loop) edge.writes = m_.deferred_writes();
    function_.blocks[block].*side = std::move(edge);
  }

  /// The block that closes a loop. It leaves when the time slice is used up.
  int add_latch(int from, bool innermost, int head, Ref pc) {
    const SlotValues values = m_.values;
    const SlotSet deferred = m_.deferred;
    if (!innermost) m_.deferred.reset();
    const int latch = b_.add_block(function_.blocks[from].weight, innermost ? head : -1);
    b_.enter(latch);
    const Int budget = m_.get(machine::slot::budget) - nodes_[head].loop_length;
    m_.set(machine::slot::budget, budget);
    Edge out = m_.leave(pc, false);
    const Condition goes_on =
        b_.condition(prim::gt<s64>(budget, starts_[head].least_budget).in(b_));
    Block& block = function_.blocks[latch];
    block.condition = goes_on;
    block.taken = {starts_[head].block, deferred_values(m_)};
    block.next = std::move(out);
    m_.values = values;
    m_.deferred = deferred;
    return latch;
  }

  Function& function_;
  const OwnLoop* own_loop_;
  Builder b_;
  IrMachine m_;
  const Text& text_;
  const std::vector<Region::Node>& nodes_;
  std::vector<Start> starts_;
};

}  // namespace

Function translate(const Text& text, Mode mode, const Region& region, const OwnLoop* own_loop) {
  Function function;
  function.guest_length = region.length;
  function.rounds_to_nearest = region.float_use.spu_double && !region.float_use.spu_single;
  function.hides_float_flags = region.float_use.vmx || function.rounds_to_nearest;
  function.instrs.reserve(64 + 16 * static_cast<std::size_t>(region.length));
  Translator(function, text, mode, region, own_loop).run();
  return function;
}

}  // namespace synth::jit

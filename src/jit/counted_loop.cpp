#include "jit/counted_loop.hpp"

#include <algorithm>
#include <map>

#include "jit/loop_plan.hpp"
#include "jit/present.hpp"

namespace synth::jit {
namespace {

namespace p = prim;
namespace slot = machine::slot;

class CountedLoop {
 public:
  CountedLoop(IrMachine& m, const OwnLoop& own, const Region::Node& node)
      : m_(m),
        b_(m.builder()),
        body_(own.body),
        probe_(own.body.machine),
        node_(node),
        unroll_(own.is_tail || node.length > 24 ? 1
                : node.length > 8               ? 2
                                                : 4),
        plan_(m, own.body),
        present_(b_.function(), own.state) {
    plan_.add_streams(1);
    count_ = plan_.count & ~u64(unroll_ - 1);
    refusal_ = p::eq(count_, u64{0});
  }

  void emit(float weight) {
    Function& f = b_.function();
    const bool has_irregular = std::ranges::any_of(streams_, std::logical_not{});
    for_each(has_irregular || !body_.function.exits.empty() ? node_.reads : probe_.reads,
             [&](Slot slot) { m_.read(slot); });
    const std::vector<Ref> entering = deferred_values(m_);
    m_.set(slot::budget, m_.get(slot::budget) - count_ * u64(node_.length));
    const SlotValues before = m_.values;
    const int guard = b_.block();
    const float outer_weight = f.blocks[guard].weight;
    const std::size_t exits_before = f.exits.size();
    const int body = emit_body(weight * 2);
    const bool has_exits = f.exits.size() != exits_before;
    b_.enter(guard);
    f.blocks[guard].condition = b_.condition(refusal_.in(b_));

    // The plain iteration that follows cannot stop early unless the body has exits of its own, so
    // a register that it writes before reading needs no value from the copy.
    const int after = b_.add_block(outer_weight);
    f.blocks[body].next.block = after;
    b_.enter(after);
    for_each(m_.deferred, [&](Slot slot) {
      if (!probe_.writes[slot] || (!probe_.reads[slot] && !has_exits)) {
        m_.values[slot] = before[slot];
      } else if (body_.inductions.increment(slot) != none) {
        m_.values[slot] = plan_.advanced(slot, before[slot], count_);
      }
    });
    const int merge = b_.add_block(outer_weight);
    f.blocks[after].next = {merge, deferred_values(m_)};
    f.blocks[guard].taken = {merge, entering};
    m_.values = before;
    for_each(m_.deferred, [&](Slot slot) { m_.receive(merge, slot); });
    b_.enter(merge);
  }

 private:
  /// The registers that take a single from one iteration to the next.
  [[nodiscard]] SlotSet find_singles() const {
    SlotSet singles;
    for_each(m_.deferred & probe_.reads & probe_.writes, [&](Slot slot) {
      singles[slot] = slot < slot_of(slot::vr(0)) && body_[probe_.values[slot]].is(Op::widen);
    });
    return singles;
  }

  /// The deferred values, with those registers as singles.
  std::vector<Ref> passed_on(const SlotSet& singles) {
    std::vector<Ref> values;
    for_each(m_.deferred, [&](Slot slot) {
      values.push_back(singles[slot] ? p::narrow(Vec(b_, m_.values[slot])).in(b_)
                                     : m_.values[slot]);
    });
    return values;
  }

  int emit_body(float weight) {
    Function& f = b_.function();
    const int guard = b_.block();
    const int body = b_.add_block(weight, -2 - guard);  // a loop number of its own
    const SlotSet singles = find_singles();
    Edge enter{body, passed_on(singles)};
    for_each(singles, [&](Slot slot) {
      const Vec x(b_, m_.values[slot]);
      refusal_ = refusal_ | p::ne(p::sign_bits(p::eq<u32>(p::widen(p::narrow(x)), x)), u64{0xFFFF});
    });
    for_each(m_.deferred, [&](Slot slot) { m_.receive(body, slot); });
    // Streams with one step share one offset, and the first offset counts the iterations.
    std::map<s64, Int> offsets;
    for (const auto& stream : streams_) {
      if (stream && stream->step != 0) offsets[stream->step];
    }
    if (offsets.empty()) offsets[1];
    for (auto& [step, offset] : offsets) {
      offset = {b_, b_.add_parameter(body, false)};
      enter.args.push_back(b_.constant(u64{0}));
    }
    f.blocks[guard].next = std::move(enter);
    b_.enter(body, guard);
    for_each(singles,
             [&](Slot slot) { m_.values[slot] = p::widen(Vec(b_, m_.values[slot])).in(b_); });
    m_.rule_out = [&](const Int& flag) {
      const bool is_clear = present_.value(flag.in(b_)) == V128{};
      if (is_clear && ruled_out_.insert(flag.in(b_)).second) refusal_ = refusal_ | flag;
      return is_clear;
    };

    std::size_t done = 0;
    m_.intercept = [&](const Access& /*access*/) -> std::optional<Place> {
      const auto copy = static_cast<s64>(done / streams_.size());
      const auto& stream = streams_[done++ % streams_.size()];
      if (!stream) return std::nullopt;
      return Place{stream->first.base, stream->step != 0 ? offsets[stream->step] : 0,
                   static_cast<int>(copy * stream->step), stream->first.shuffle};
    };
    for (int copy = 0; copy < unroll_; ++copy) translate_node(m_, body_.text(), node_);
    m_.intercept = nullptr;
    m_.rule_out = nullptr;

    Edge again{body, passed_on(singles)};
    for (auto& [step, offset] : offsets) {
      offset = offset + u64(step * unroll_);
      again.args.push_back(offset.in(b_));
    }
    const auto& [step, offset] = *offsets.begin();
    f.blocks[body].condition = b_.condition(p::ne(offset, count_ * u64(step)).in(b_));
    f.blocks[body].taken = std::move(again);
    f.blocks[body].loop_head = true;
    return body;
  }

  IrMachine& m_;
  Builder& b_;
  LoopBody& body_;
  const IrMachine& probe_;
  const Region::Node& node_;
  const int unroll_;
  LoopPlan plan_;
  Present present_;
  std::set<Ref> ruled_out_;
  const std::vector<std::optional<LoopPlan::Stream>>& streams_ = plan_.streams;
  Int count_;
  Int refusal_;  // to run the copy
};

}  // namespace

void add_counted_loop(IrMachine& m, const OwnLoop& own, const Region::Node& node, float weight) {
  CountedLoop(m, own, node).emit(weight);
}

std::vector<Ref> deferred_values(const IrMachine& m) {
  std::vector<Ref> values;
  for_each(m.deferred, [&](Slot slot) { values.push_back(m.values[slot]); });
  return values;
}

}  // namespace synth::jit

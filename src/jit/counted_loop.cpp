#include "jit/counted_loop.hpp"

#include <algorithm>
#include <map>

#include "jit/induction.hpp"
#include "synth/isa/spu.hpp"

namespace synth::jit {
namespace {

namespace p = prim;
namespace slot = machine::slot;

class CountedLoop {
 public:
  CountedLoop(IrMachine& m, const Text& text, const Region::Node& node)
      : m_(m),
        b_(m.builder()),
        text_(text),
        node_(node),
        unroll_(node.length <= 8    ? 4
                : node.length <= 24 ? 2
                                    : 1) {}

  bool add(float weight) {
    const Condition repeats = probe();
    const auto step_a = inductions_.step(repeats.a);
    const auto step_b = inductions_.step(repeats.b);
    if (!step_a || !step_b || (*step_a == 0) == (*step_b == 0)) return false;
    const s64 closing = *step_b - *step_a;
    if (repeats.op == Op::eq || (repeats.op != Op::ne && closing < 0)) return false;

    count_ = p::div(p::max<s64>(m_.get(slot::budget), u64{0}), u64(node_.length));
    const Int a = first_value(repeats.a);
    const Int b = first_value(repeats.b);
    const Int sure(b_, b_.primitive(repeats.op, repeats.lane, a.in(b_), b.in(b_)));
    restrict(sure, closing > 0 ? a - b : b - a, closing);
    for (const Access& access : accesses_) streams_.push_back(plan(access));
    for (const auto& limit : inductions_.limits()) {
      stay_within(first_value(limit.value) - limit.low, limit.size, limit.step);
    }
    count_ = count_ & ~u64(unroll_ - 1);
    emit(weight);
    return true;
  }

 private:
  /// An access that moves through host memory by a constant step.
  struct Stream {
    Place first;
    s64 step;
  };

  /// Translates one iteration on the side, and returns the condition for another.
  Condition probe() {
    probe_builder_.add_block(1);
    for_each(node_.reads & ~node_.writes, [&](Slot slot) {
      if (m_.values[slot] == none || !b_.is_constant(m_.values[slot])) return;
      probe_.values[slot] = copy_constant(b_[m_.values[slot]], probe_builder_);
    });
    probe_.intercept = [&](const Access& access) {
      accesses_.push_back(access);
      return Place{};
    };
    return probe_builder_.condition(translate_node(probe_, text_, node_).taken);
  }

  static Ref copy_constant(const Instr& constant, Builder& to) {
    return constant.vector ? to.constant(constant.constant) : to.constant(constant.scalar());
  }

  /// Computes, ahead of the loop, what a value of the probe is in the first iteration.
  Ref rebuild(Ref ref) {
    if (ref == none) return none;
    if (const auto it = rebuilt_.find(ref); it != rebuilt_.end()) return it->second;
    const Instr& instr = probe_function_[ref];
    if (instr.form == Form::constant) return copy_constant(instr, b_);
    if (instr.form == Form::get) return m_.read(instr.number);
    const std::array args{rebuild(instr.args[0]), rebuild(instr.args[1]), rebuild(instr.args[2])};
    return rebuilt_[ref] = b_.primitive(instr.op, instr.lane, args[0], args[1], args[2]);
  }
  Int first_value(Ref ref) { return {b_, rebuild(ref)}; }

  /// Allows no iteration unless `valid`, and no more than `room` holds steps.
  void restrict(const Int& valid, const Int& room, s64 step) {
    const Int steps = step == 0 ? count_ : p::min(count_, p::div(room, u64(std::abs(step))));
    count_ = p::select(valid, steps, u64{0});
  }
  /// Covers the plain iteration after the copy too.
  void stay_within(const Int& position, const Int& size, s64 step) {
    restrict(p::gt(size, position), step > 0 ? size - position - 1 : position, step);
  }

  std::optional<Stream> plan(const Access& access) {
    const auto step = inductions_.step(access.address);
    if (!step || *step % (1 << access.log_size) != 0) return std::nullopt;
    const Int address = first_value(access.address);
    if (access.local) {
      const Int low = access.write ? m_.get(slot::text_end) : 0;
      stay_within(address - low, spu::local_store_size - low, *step);
      return Stream{{m_.get(slot::local_store) + address}, *step};
    }
    const Lookup lookup = m_.look_up(address, access);
    stay_within(lookup.position, lookup.count, *step >> access.log_size);
    // Parts of larger elements are evenly spaced on the host only if whole elements lie between.
    if (*step % 8 != 0) restrict(p::eq(lookup.flip, u64{0}), 0, 0);
    return Stream{{lookup.place.base + lookup.place.index, 0, 0, lookup.place.shuffle}, *step};
  }

  void emit(float weight) {
    Function& f = b_.function();
    m_.set(slot::budget, m_.get(slot::budget) - count_ * u64(node_.length));
    const bool has_exits =
        !probe_function_.exits.empty() || std::ranges::any_of(streams_, std::logical_not{});
    for_each(has_exits ? node_.reads : probe_.reads, [&](Slot slot) { m_.read(slot); });
    const SlotValues before = m_.values;
    const std::vector<Ref> entering = deferred_values(m_);
    const int guard = b_.block();
    const float outer_weight = f.blocks[guard].weight;
    f.blocks[guard].condition = b_.condition(p::eq(count_, u64{0}).in(b_));
    const int body = emit_body(weight * 2);

    // The plain iteration that follows cannot stop early unless the body has exits of its own, so
    // a register that it writes before reading needs no value from the copy.
    const int after = b_.add_block(outer_weight);
    f.blocks[body].next.block = after;
    b_.enter(after);
    for_each(m_.deferred, [&](Slot slot) {
      if (!probe_.writes[slot] || (!probe_.reads[slot] && !has_exits)) {
        m_.values[slot] = before[slot];
      } else if (const Ref step = inductions_.increment(slot); step != none) {
        m_.values[slot] = advanced(before[slot], rebuild(step));
      }
    });
    const int merge = b_.add_block(outer_weight);
    f.blocks[after].next = {merge, deferred_values(m_)};
    f.blocks[guard].taken = {merge, entering};
    m_.values = before;
    for_each(m_.deferred, [&](Slot slot) { m_.receive(merge, slot); });
    b_.enter(merge);
  }

  Ref advanced(Ref start, Ref step) {
    if (!b_[start].vector) return (Int(b_, start) + Int(b_, step) * count_).in(b_);
    return p::add<u32>(Vec(b_, start), p::mul<u32>(p::splat<u32>(count_), Vec(b_, step))).in(b_);
  }

  int emit_body(float weight) {
    Function& f = b_.function();
    const int guard = b_.block();
    const int body = b_.add_block(weight, -2 - guard);  // a loop number of its own
    Edge enter{body, deferred_values(m_)};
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

    std::size_t done = 0;
    m_.intercept = [&](const Access& /*access*/) -> std::optional<Place> {
      const auto copy = static_cast<s64>(done / streams_.size());
      const auto& stream = streams_[done++ % streams_.size()];
      if (!stream) return std::nullopt;
      return Place{stream->first.base, stream->step != 0 ? offsets[stream->step] : 0,
                   static_cast<int>(copy * stream->step), stream->first.shuffle};
    };
    for (int copy = 0; copy < unroll_; ++copy) translate_node(m_, text_, node_);
    m_.intercept = nullptr;

    Edge again{body, deferred_values(m_)};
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
  const Text& text_;
  const Region::Node& node_;
  const int unroll_;

  Function probe_function_;
  Builder probe_builder_{probe_function_};
  IrMachine probe_{probe_builder_, m_.isa(), m_.mode()};
  Inductions inductions_{probe_};
  std::vector<Access> accesses_;
  std::unordered_map<Ref, Ref> rebuilt_;

  std::vector<std::optional<Stream>> streams_;  // by access
  Int count_;
};

}  // namespace

bool add_counted_loop(IrMachine& m, const Text& text, const Region::Node& node, float weight) {
  return CountedLoop(m, text, node).add(weight);
}

std::vector<Ref> deferred_values(const IrMachine& m) {
  std::vector<Ref> values;
  for_each(m.deferred, [&](Slot slot) { values.push_back(m.values[slot]); });
  return values;
}

}  // namespace synth::jit

// for i in begin..end:   ->   scalar trips, until the first store is at a whole quadword
//   a[i] = f(b[i + 1])        if nothing meets: whole vectors, with branches as selects
//                             scalar trips for the rest
//
// A load that is out of step costs one permute, since it keeps its last quadword for the next step.
#include <fmt/core.h>

#include <unordered_map>

#include "transform/passes.hpp"
#include "transform/rewriter.hpp"
#include "transform/simd_plan.hpp"
#include "transform/unaligned.hpp"
#include "transform/values.hpp"

namespace synth::transform {
namespace {

/// One reference in the vector loop.
class Walk {
 public:
  Walk(const Reference& reference, Node start, int lanes, bool is_aligned)
      : start_(start), type_{reference.type.dtype, lanes}, is_aligned_(is_aligned) {
    const bool by_lane = start.builder().tree.keeps_in_scalars(type_);
    if (!is_aligned && !reference.is_store && !by_lane)
      last_.emplace(quadword(start & ~15, start.like(0)));
  }

  /// Starts the loads that `load` will find, so that other strands' can follow at once.
  void start_load(Node index) const {
    for (int lane = 0; last_ && lane < type_.lanes; lane += per_register())
      next_quadword(index + lane);
  }
  Node load(Node index) {
    if (!last_)
      return start_.make(Op::element, type_, index.id(), none, static_cast<int>(access()));
    return realigned(index, type_.lanes);
  }
  void end_trip() {
    if (last_ && newest_) last_->set(*newest_);
  }
  void store(Node index, Node value) const {
    index.builder().add(StoreElement{start_.id(), index.id(), value.id(), access()});
  }

 private:
  [[nodiscard]] Access access() const { return is_aligned_ ? Access::direct : Access::unaligned; }
  [[nodiscard]] int per_register() const { return 16 / size_of(type_.dtype); }
  [[nodiscard]] Node quadword(Node base, Node index) const {
    return base.make(Op::element, {type_.dtype, per_register()}, index.id());
  }

  /// It holds the vector's last byte, so it is inside the array.
  Node next_quadword(Node index) const { return quadword((start_ + 15) & ~15, index); }

  Node realigned(Node index, int lanes) {
    if (lanes > per_register()) {
      const Node low = realigned(index, lanes / 2);
      return low.shuffle(realigned(index + lanes / 2, lanes / 2), lanes, [](int i) { return i; });
    }
    const Node control = bytes_from(start_ - 1) + 1;
    const Node before = (newest_ ? *newest_ : *last_.value()).view(DType::uint8);
    const Node next = next_quadword(index);
    const Node both = permute_bytes(before, next.view(DType::uint8), control);
    newest_ = next;
    return both.view(type_.dtype);
  }

  Node start_;
  Type type_;
  bool is_aligned_;
  std::optional<Cell> last_;  // the last quadword of the trip before
  std::optional<Node> newest_;
};

class Simdizer : public Rewriter {
  using Rewriter::Rewriter;

  /// One of the vectors that a trip works on.
  struct Strand {
    Node index;
    std::unordered_map<ValueId, Node> values{};
    std::map<VariableId, Node> variables{};
  };
  using Masks = std::vector<std::optional<Node>>;          // by strand
  using Totals = std::map<VariableId, std::vector<Cell>>;  // likewise

  void loop(const Loop& loop) override {
    if (loop.simd == Loop::Simd::no) return Rewriter::loop(loop);
    const SimdPlan plan(source, loop);
    Loop scalar = loop;
    scalar.simd = Loop::Simd::no;
    if (!plan.obstacle.empty()) {
      b.tree.remark(b.where, "the loop is not simdized: " + plan.obstacle,
                    loop.simd == Loop::Simd::asked);
      return Rewriter::loop(scalar);
    }
    b.tree.remark(
        b.where,
        fmt::format("the loop is simdized, with {} lanes{}", plan.lanes,
                    plan.pairs.empty() ? "" : ", unless its arrays turn out to be too near"));
    loop_ = &loop;
    plan_ = &plan;
    scalar.unroll = 1;
    scalar.is_brief = true;
    const Node begin = (*this)[loop.begin];
    const Node count = ((*this)[loop.end] - begin).max(begin.like(0));
    Node lead = begin.like(0);
    if (plan.anchor) {
      const Reference& anchor = plan.references[*plan.anchor];
      lead = ((-anchor.address_at(affine(), begin) & 15).as_unsigned() / anchor.size())
                 .as(begin.dtype())
                 .min(count);
    }
    const Node first = begin + lead;
    const Node whole = is_safe(begin, count).select((count - lead) & -plan.lanes, begin.like(0));
    if (b.uniform(lead.id()).value_or(Scalar::of(1)).bits != 0) copy_loop(scalar, begin, first);
    const Node together = whole & -(plan.lanes * plan.strands);
    when(together > 0, [&] { run_vectors(first, together, plan.strands); });
    if (plan.strands > 1)
      when(whole > together, [&] { run_vectors(first + together, whole - together, 1); });
    copy_loop(scalar, first + whole, begin + count);
  }

  Affine affine() { return affine_in(*loop_); }

  Node is_safe(Node begin, Node count) {
    Node safe = Node::of(b, DType::boolean, 1);
    for (const Check& check : plan_->checks) {
      for (const Node at : {begin, begin + count - 1}) safe = safe & affine().holds_at(check, at);
    }
    for (const auto& [store, other, may_coincide, may_lead] : plan_->pairs) {
      const Reference& x = plan_->references[store];
      const Reference& y = plan_->references[other];
      const Node distance = y.address_at(affine(), begin) - x.address_at(affine(), begin);
      const auto reach = [&](const Reference& own) {
        return x.slope == y.slope ? distance.like(plan_->window(own))
                                  : count.as(distance.dtype()) * own.slope.value() + own.size();
      };
      Node apart = (distance >= reach(x)) | (-distance >= reach(y));
      if (x.slope == y.slope && may_coincide)
        apart = apart | (may_lead ? distance >= 0 : distance.is(0));
      safe = safe & apart;
    }
    return safe;
  }

  void run_vectors(Node first, Node count, int strands) {
    Totals totals;
    for (const auto& [id, op] : plan_->reductions) {
      const Node old = *cell(id);
      const auto neutral = neutral_start(op);
      for (int strand = 0; strand < strands; ++strand)
        totals[id].emplace_back((neutral ? old.like(*neutral) : old).splat(plan_->lanes));
    }
    Node all_aligned = Node::of(b, DType::boolean, 1);
    for (const Reference& own : plan_->references) {
      if (own.slope != 0 && !known_alignment(own))
        all_aligned = all_aligned & (own.address_at(affine(), first) & 15).is(0);
    }
    for (const bool aligned : {true, false}) {
      when(aligned ? all_aligned : ~all_aligned, [&] {
        start_walks(first, aligned);
        add_loop(first, count, strands, totals);
      });
    }
    for (const auto& [id, op] : plan_->reductions) {
      Node lanes = *totals.at(id)[0];
      for (int strand = 1; strand < strands; ++strand)
        lanes = lanes.apply(op, *totals.at(id)[strand]);
      const Cell own = cell(id);
      Node total = *own;
      for (int lane = 0; lane < plan_->lanes; ++lane) total = total.apply(op, lanes.lane(lane));
      own.set(total);
    }
  }

  [[nodiscard]] std::optional<bool> known_alignment(const Reference& own) const {
    const Reference& anchor = plan_->references[plan_->anchor.value()];
    const auto distance = own.slope == anchor.slope ? own.distance_from(anchor) : std::nullopt;
    return distance ? std::optional(*distance % 16 == 0) : std::nullopt;
  }

  void start_walks(Node first, bool aligned) {
    fixed_.clear();
    walks_.clear();
    for (const Reference& own : plan_->references) {
      b.space = own.statement->space;
      if (own.slope != 0) {
        const Node start = own.address_at(affine(), first);
        const auto known = b.uniform(start.id());
        walks_.try_emplace(own.statement, own, start, plan_->lanes,
                           known ? known->bits % 16 == 0 : known_alignment(own).value_or(aligned));
        continue;
      }
      const Node fixed = affine()
                             .at(own.address, first)
                             .make(Op::element, own.type, affine().at(own.index, first).id(), none,
                                   static_cast<int>(own.access));
      fixed_.emplace(own.value, fixed.splat(plan_->lanes));
    }
    b.space = 0;
  }

  void add_loop(Node first, Node count, int strands, const Totals& totals) {
    const Where outer = b.where;
    const Loop loop{
        .step = plan_->lanes * strands, .unroll = loop_->unroll, .simd = Loop::Simd::done};
    count_to(count, loop, [&](Node index, Loop& /*loop*/) {
      strands_.clear();
      for (int i = 0; i < strands; ++i) {
        Strand& strand = strands_.emplace_back(Strand{index + i * plan_->lanes, fixed_});
        const Node indices = (first + strand.index).splat(plan_->lanes);
        strand.values.emplace(loop_->index, indices + indices.lane_numbers());
        for (const auto& [id, cells] : totals) strand.variables.emplace(id, *cells[i]);
      }
      widen(loop_->body, Masks(strands));
      b.where = outer;
      b.space = 0;
      for (const Reference& own : plan_->references) {
        if (own.slope != 0) walks_.at(own.statement).end_trip();
      }
      for (const auto& [id, cells] : totals) {
        for (int i = 0; i < strands; ++i) cells[i].set(strands_[i].variables.at(id));
      }
    });
  }

  void widen(BlockId block, const Masks& masks) {
    for (const Statement& statement : source.blocks[block]) {
      b.where = statement.where;
      b.space = statement.space;
      const auto* branch = std::get_if<If>(&statement.what);
      if (branch == nullptr) {
        if (const auto walk = walks_.find(&statement); walk != walks_.end()) {
          for (const Strand& strand : strands_) walk->second.start_load(strand.index);
        }
        for (std::size_t i = 0; i < masks.size(); ++i) widen(statement, strands_[i], masks[i]);
        continue;
      }
      for (const BlockId side : {branch->body, branch->otherwise}) {
        Masks inner = masks;
        for (std::size_t i = 0; i < masks.size(); ++i) {
          const Node holds = wide(branch->condition, strands_[i]);
          const Node own = side == branch->body ? holds : ~holds;
          inner[i] = masks[i].value_or(own.like(1)) & own;
        }
        if (side != none) widen(side, inner);
      }
    }
  }

  void widen(const Statement& statement, Strand& strand, const std::optional<Node>& mask) {
    if (const auto* define = std::get_if<Define>(&statement.what)) {
      widen(define->value, statement, strand);
    } else if (const auto* assign = std::get_if<Assign>(&statement.what)) {
      const Node value = wide(assign->value, strand);
      const auto [old, is_new] = strand.variables.try_emplace(assign->variable, value);
      if (!is_new) old->second = mask ? mask->select(value, old->second) : value;
    } else if (const auto* element = std::get_if<StoreElement>(&statement.what)) {
      Walk& walk = walks_.at(&statement);
      const Node value = wide(element->value, strand);
      walk.store(strand.index, mask ? mask->select(value, walk.load(strand.index)) : value);
    }
  }

  /// What only subscripts use is removed later.
  void widen(ValueId id, const Statement& statement, Strand& strand) {
    Value value = source[id];
    if (strand.values.contains(id)) return;
    if (value.op == Op::element) {
      strand.values.emplace(id, walks_.at(&statement).load(strand.index));
    } else if (value.op == Op::read) {
      const auto found = strand.variables.find(static_cast<VariableId>(value.number));
      if (found != strand.variables.end()) strand.values.emplace(id, found->second);
    } else {
      value.type.lanes = plan_->lanes;
      for (ValueId& arg : value.args) arg = arg != none ? wide(arg, strand).id() : none;
      strand.values.emplace(id, Node(b, b.make(value)));
    }
  }

  Node wide(ValueId id, const Strand& strand) {
    const auto found = strand.values.find(id);
    return found != strand.values.end() ? found->second : (*this)[id].splat(plan_->lanes);
  }

  // Of the loop in hand, which has no other inside
  const Loop* loop_ = nullptr;
  const SimdPlan* plan_ = nullptr;
  std::unordered_map<ValueId, Node> fixed_;  // loads that stay in one place
  std::vector<Strand> strands_;
  std::map<const Statement*, Walk> walks_;
};

}  // namespace

Tree simdize(const Tree& tree) {
  Tree result = Simdizer(tree).run();
  remove_unused(result);
  return result;
}

}  // namespace synth::transform

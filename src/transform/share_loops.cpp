// parallel for i in begin..end   ->   share = ceil(iterations / workers) * step
//                                     for i in begin + rank * share .. at most one share further
//                                     combine the reductions
#include <algorithm>
#include <utility>

#include "transform/passes.hpp"
#include "transform/rewriter.hpp"
#include "transform/team.hpp"

namespace synth::transform {
namespace {

class LoopSharer : public Rewriter {
  using Rewriter::Rewriter;

  /// A barrier matters only between two accesses to an array that something writes.
  void rewrite(const Statement& statement) override {
    const auto* barrier = std::get_if<Barrier>(&statement.what);
    if (barrier == nullptr) return Rewriter::rewrite(statement);
    const bool idle =
        b.block() == 0 && (std::exchange(accesses_, barrier->accesses) == barrier->accesses ||
                           barrier->accesses == source.accesses);
    if (barrier->accesses < 0 ||
        (!idle && (source.writes_by_address ||
                   std::ranges::any_of(source.signature.parameters, &object::Parameter::written))))
      team_.barrier();
  }

  void loop(const Loop& loop) override {
    if (!loop.parallel) return Rewriter::loop(loop);
    const Node begin = (*this)[loop.begin];
    const Node end = (*this)[loop.end];
    const std::int64_t stride = std::abs(loop.step);
    const Node span = (loop.step > 0 ? end - begin : begin - end).max(begin.like(0)).as_unsigned();
    const Node round = team_.size().as(span.dtype()) * stride;
    const Node share = (span + round - 1) / round * stride;
    const Node skipped = (team_.rank().as(span.dtype()) * share).min(span);
    const auto after = [&](Node distance) {
      return begin.apply(loop.step > 0 ? Op::add : Op::sub, distance.as(begin.dtype()));
    };
    for (const auto& [id, op] : loop.reductions) start_partial({b, variable(id)}, op);
    Loop own = loop;
    own.parallel = false;
    const Node first = after(skipped);
    copy_loop(std::move(own), first, after((skipped + share).min(span)));
    for (const auto& [id, op] : loop.reductions) team_.combine({b, variable(id)}, op);
  }

  /// The value from before the loop must count once. For the other operators, twice is the same.
  void start_partial(const Cell& partial, Op op) {
    if (op != Op::add && op != Op::mul && op != Op::xor_) return;
    when(team_.rank() > 0, [&] { partial.set((*partial).like(op == Op::mul ? 1.0 : -0.0)); });
  }

  Team team_{b};
  int accesses_ = 0;
};

}  // namespace

Tree share_loops(const Tree& tree) { return LoopSharer(tree).run(); }

}  // namespace synth::transform

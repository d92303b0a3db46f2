// parallel for i in begin..end   ->   share = ceil(iterations / workers) * step
//                                     for i in begin + rank * share .. at most one share further
#include "object/abi.hpp"
#include "transform/passes.hpp"
#include "transform/rewriter.hpp"

namespace synth::transform {
namespace {

class LoopSharer : public Rewriter {
  using Rewriter::Rewriter;

  void loop(const Loop& loop) override {
    if (!loop.parallel) return Rewriter::loop(loop);
    const Node begin = (*this)[loop.begin];
    const Node end = (*this)[loop.end];
    const DType index_type = begin.type().dtype;
    const DType count_type = integer_dtype(size_of(index_type), false);
    const auto worker_value = [&](Op op) {
      return Node(b, b.declare({op, {object::size_dtype(source.isa)}})).as(count_type);
    };
    const std::int64_t stride = std::abs(loop.step);
    const Node span = (loop.step > 0 ? end - begin : begin - end).max(begin.like(0)).as(count_type);
    const Node round = worker_value(Op::workers) * stride;
    const Node share = (span + round - 1) / round * stride;
    const Node skipped = (worker_value(Op::rank) * share).min(span);
    const auto after = [&](Node distance) {
      return loop.step > 0 ? begin + distance.as(index_type) : begin - distance.as(index_type);
    };
    Loop own = loop;
    own.parallel = false;
    const Node first = after(skipped);
    copy_loop(std::move(own), first, after((skipped + share).min(span)));
  }
};

}  // namespace

Tree share_loops(const Tree& tree) { return LoopSharer(tree).run(); }

}  // namespace synth::transform

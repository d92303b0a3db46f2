// parallel for i in begin..end   ->   share = ceil(iterations / workers) * step
//                                     for i in begin + rank * share .. at most one share further
//                                     combine the reductions
//
// With chunks, a worker takes a ticket and works out where that chunk lies, again and again.
#include <algorithm>
#include <utility>

#include "transform/passes.hpp"
#include "transform/rewriter.hpp"
#include "transform/team.hpp"
#include "transform/values.hpp"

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
    const Node span = span_of(loop).max(begin.like(0)).as_unsigned();
    for (const auto& [id, op] : loop.reductions) start_partial(cell(id), op);
    const bool has_chunks = loop.sharing.schedule != Schedule::static_ || loop.sharing.chunk != 0;
    has_chunks ? share_chunks(loop, span) : share_once(loop, span);
    for (const auto& [id, op] : loop.reductions) team_.combine(cell(id), op);
  }

  /// The two distances are from the loop's beginning.
  void copy_part(Loop loop, Node from, Node to) {
    const Node begin = (*this)[loop.begin];
    const Op op = loop.step > 0 ? Op::add : Op::sub;
    const Node first = begin.apply(op, from.as(begin.dtype()));
    loop.parallel = false;
    copy_loop(std::move(loop), first, begin.apply(op, to.as(begin.dtype())));
  }

  void share_once(const Loop& loop, Node span) {
    const std::int64_t stride = std::abs(loop.step);
    const Node round = worker_count(b).as(span.dtype()) * stride;
    Node share = (span + round - 1) / round * stride;
    // Long shares begin at whole lines, where buffers and vectors do best.
    constexpr int line = 128, long_share = 16 * line;
    if (stride == 1 && (loop.chooses_buffers || loop.simd != Loop::Simd::no))
      share = (share >= long_share).select((share + (line - 1)) & -line, share);
    const Node skipped = (worker_rank(b).as(span.dtype()) * share).min(span);
    copy_part(loop, skipped, (skipped + share).min(span));
  }

  void share_chunks(const Loop& loop, Node span) {
    const Schedule schedule = loop.sharing.schedule;
    const std::int64_t stride = std::abs(loop.step);
    const std::int64_t most = (span.width() == 32 ? INT32_MAX : INT64_MAX) / stride;
    const Node least = span.like(std::clamp<std::int64_t>(loop.sharing.chunk, 1, most) * stride);
    const Node workers = worker_count(b).as(DType::uint32);
    // A guided chunk is what is left, over two to four times the workers.
    Node shift = span.like(1);
    for (int count = 1; count < 64 && schedule == Schedule::guided; count *= 2)
      shift = shift + (workers > count).as(span.dtype());
    const Cell done(span.like(0));
    const Cell number(workers.like(0));  // of the chunk that begins there
    const Cell ticket(worker_rank(b).as(DType::uint32) - workers);
    const auto chunk_end = [&] {
      const Node left = span - *done;
      const Node share =
          schedule == Schedule::guided ? left.apply(Op::shr, shift) / stride * stride : least;
      return *done + share.max(least).min(left);
    };
    const auto finds_chunk = [&] {
      ticket.set(schedule == Schedule::static_ ? *ticket + workers : team_.take_ticket());
      repeat_while(
          b, [&] { return ~(*number).is(*ticket) & (*done < span); },
          [&] {
            done.set(chunk_end());
            number.set(*number + 1);
          });
      return *done < span;
    };
    repeat_while(b, finds_chunk, [&] { copy_part(loop, *done, chunk_end()); });
    if (schedule == Schedule::static_) return;
    // Each worker has taken one ticket too many. None may take the next loop's before that.
    team_.end_tickets(*number + workers);
    if (loop.reductions.empty()) team_.barrier();
  }

  void start_partial(const Cell& partial, Op op) {
    if (const auto neutral = neutral_start(op))
      when(worker_rank(b) > 0, [&] { partial.set((*partial).like(*neutral)); });
  }

  Team team_{b};
  int accesses_ = 0;
};

}  // namespace

Tree share_loops(const Tree& tree) { return LoopSharer(tree).run(); }

}  // namespace synth::transform

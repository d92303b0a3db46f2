#include "synth/kernel/iterators.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/bounds.hpp"
#include "frontend/operands.hpp"
#include "kernel/allocator.hpp"
#include "kernel/arrays.hpp"
#include "kernel/control.hpp"
#include "object/abi.hpp"
#include "synth/isa/spu.hpp"
#include "synth/kernel/operators.hpp"

namespace synth {

using kernel::Node;

/// Turns an Iterator's sources into one loop; or, for an SPU's loop over main memory, into a loop
/// over buffers around a loop over their elements.
class LoopOpener {
 public:
  explicit LoopOpener(Iterator& iterator)
      : it_(iterator), r_(iterator.recorder_->at(iterator.where_)) {
    for (const Iterator::Source& source : it_.sources_) {
      if (const auto* range = std::get_if<Iterator::Range>(&source)) add_range(*range);
      if (const auto* elements = std::get_if<Iterator::Elements>(&source))
        add_array(elements->array, {}, elements->vectors ? vectors : scalars);
      if (const auto* stream = std::get_if<Iterator::Buffers>(&source))
        add_array(stream->array, stream->options, buffers);
    }
    for (Walk& walk : walks_) walk.streamed = is_streamed(walk);
    if (it_.simd_ && step_kind_ != scalars) r_.fail("simdize takes a loop over scalars");
  }

  std::vector<Iterator::Item> open() {
    if (walks_.empty() && ranges_.size() == 1) {
      const auto [bounds, step] = ranges_[0];
      const kernel::Scope& scope = open_loop({.begin = bounds.start.id(),
                                              .end = bounds.stop.id(),
                                              .step = step,
                                              .unroll = it_.unroll_},
                                             false);
      std::vector<Iterator::Item> items;
      items.emplace_back(Expr({it_.recorder_, r_.weaken(scope.loop.index)}));
      return items;
    }
    const bool streams = std::ranges::any_of(walks_, &Walk::streamed);
    const int unit = step_kind_ == buffers ? buffer_length() : lanes();
    Node count = common_count(unit);
    Node first = count.like(0);
    if (streams) {
      const kernel::Loop& loop = open_stream(count);
      first = {r_, loop.index};
      count = {r_, loop.buffer_extent};
    }
    if (step_kind_ == buffers) return items({}, first, unit);
    kernel::Scope& scope = open_loop(
        {.begin = count.like(0).id(), .end = count.id(), .step = unit, .unroll = it_.unroll_},
        step_kind_ == vectors);
    scope.is_inner_half = streams;
    if (!streams) note_views(scope);
    const Node index(r_, scope.loop.index);
    return items({index.id(), unit, scope.loop.active, true}, streams ? first + index : index,
                 unit);
  }

 private:
  enum StepKind { scalars, vectors, buffers };

  struct Range {
    frontend::Bounds bounds;
    std::int64_t step;
  };
  struct Walk {
    int array;  // with one axis
    bool is_parameter;
    StreamOptions options;
    bool streamed = false;
    int stepped = array;  // the same, or its buffer
  };

  [[nodiscard]] const kernel::ArrayInfo& info(const Walk& walk) const {
    return r_.arrays[walk.array];
  }
  [[nodiscard]] int most_lanes() const {
    int most = 1;
    for (const Walk& walk : walks_) most = std::max(most, 16 / size_of(info(walk).dtype));
    return most;
  }
  [[nodiscard]] int lanes() const { return step_kind_ == vectors ? most_lanes() : 1; }

  void add_range(const Iterator::Range& range) {
    const Node start = r_.node(Expr(range.start));
    ranges_.push_back(
        {frontend::loop_bounds(r_, start, r_.node(Expr(range.stop)), range.step), range.step});
  }

  void add_array(const Array& array, StreamOptions options, StepKind kind) {
    frontend::require_own(r_, array.handle());
    const int id = array.handle().id;
    const bool is_parameter =
        r_.arrays[id].root == id && r_.arrays[id].in_main_memory && r_.arrays[id].parameter >= 0;
    const kernel::ArrayInfo& added =
        info(walks_.emplace_back(Walk{kernel::flatten(r_, id), is_parameter, options}));
    if (kind == buffers &&
        (r_.tree.isa != Isa::spu || !added.in_main_memory || !added.contiguous)) {
      r_.fail("stream_buffer needs an SPU stream, and an array in main memory without a step");
    }
    if (kind == buffers && r_.tree.space(added.space).is_cached)
      r_.fail("array '" + array.name() + "' is cached, and so cannot be streamed");
    if (walks_.size() == 1) step_kind_ = kind;
    if (kind != step_kind_)
      r_.fail("var_iter, vec_iter and stream_buffer cannot be zipped with each other");
  }

  /// A view with a step goes element by element, and so does any other view of its array.
  [[nodiscard]] bool is_streamed(const Walk& walk) const {
    const kernel::ArrayInfo& own = info(walk);
    const auto aliases = [&](const Walk& other) {
      return info(other).parameter == own.parameter && info(other).in_main_memory &&
             !info(other).contiguous;
    };
    return r_.tree.isa == Isa::spu && own.in_main_memory && !r_.tree.space(own.space).is_cached &&
           std::ranges::none_of(walks_, aliases);
  }

  void require_equal_lengths(const Walk& a, const Walk& b) {
    if (a.is_parameter && b.is_parameter)
      return r_.tree.signature.equal_lengths.push_back({info(a).parameter, info(b).parameter});
    const Node first(r_, info(a).axes[0].extent);
    const Node second(r_, info(b).axes[0].extent);
    if (first.id() == second.id()) return;
    const std::string message =
        fmt::format("zipped arrays '{}' and '{}' differ in length", info(a).name, info(b).name);
    const Node gap = (first - second).as(DType::int64);
    if (const auto known = r_.uniform(gap.id()); known && known->bits != 0) r_.fail(message);
    r_.check(gap, gap.like(1), message + " by {index}");
  }

  /// The arrays' common length, cut short by any range, which takes a step for `unit` elements.
  Node common_count(int unit) {
    std::optional<Node> count;
    for (const Walk& walk : walks_) {
      if (count) require_equal_lengths(walks_[0], walk);
      count = Node(r_, info(walks_[0]).axes[0].extent);
    }
    for (const auto& [bounds, step] : ranges_) {
      const Node span =
          (step > 0 ? bounds.stop - bounds.start : bounds.start - bounds.stop).as(DType::int64);
      const Node steps =
          ((span.max(span.like(0)).as_unsigned() + (std::abs(step) - 1)) / std::abs(step))
              .as(DType::int64);
      const Node wide = count ? count->as(DType::int64) : steps;
      count =
          count
              ? (unit == 1 ? wide.min(steps) : wide.min(wide.min(steps) * unit)).as(count->dtype())
              : steps;
    }
    return count.value();
  }

  kernel::Scope& open_loop(kernel::Loop loop, bool has_lanes) {
    loop.parallel = it_.parallel_ && it_.open_bodies_.empty();
    loop.sharing = it_.sharing_;
    if (it_.simd_ && loop.stop == kernel::none) {
      loop.simd = kernel::Loop::Simd::asked;
      loop.reorders_floats = *it_.simd_;
      loop.chooses_buffers = r_.tree.isa == Isa::spu && walks_.empty();
      r_.tree.signature.reorders |= loop.chooses_buffers;
    }
    kernel::Scope& scope = kernel::open_loop(r_, std::move(loop), has_lanes);
    it_.open_bodies_.push_back(scope.body);
    return scope;
  }

  void note_views(kernel::Scope& scope) const {
    for (const Walk& walk : walks_) {
      if (walk.streamed || step_kind_ != scalars || it_.parallel_)
        scope.views.emplace_back(walk.array, walk.stepped);
    }
  }

  /// Elements in a buffer: whole vectors, whatever the dtype.
  [[nodiscard]] int buffer_length() const {
    int widest = 1;
    std::optional<int> length;
    for (const Walk& walk : walks_) {
      const int size = size_of(info(walk).dtype);
      widest = std::max(widest, size);
      if (const auto bytes = walk.options.buffer_size) {
        if (*bytes <= 0 || *bytes % 16 != 0 || *bytes > static_cast<int>(spu::local_store_size)) {
          r_.fail(fmt::format(
              "buffer_size is {}; it must be a positive multiple of 16 that fits the local store",
              *bytes));
        }
        length = std::min(length.value_or(*bytes), *bytes / size);
      }
    }
    // By default a stream takes up to half of what is left, so that code and inner streams fit.
    std::int64_t room = kernel::room_left(r_.tree) + object::spu_stack_reserve;
    for (const kernel::Scope& scope : r_.scopes) {
      if (scope.kind == kernel::Scope::Kind::subroutine) room /= 8;  // its buffers stay taken
      for (const kernel::Streamed& outer : scope.loop.streams)
        room -= scope.loop.step * size_of(outer.dtype) * (outer.double_buffered ? 2 : 1);
    }
    const auto share = static_cast<int>(std::bit_floor(
        static_cast<std::size_t>(std::max<std::int64_t>(room, 0)) / (4 * walks_.size())));
    return std::max(most_lanes(), length.value_or(std::min(share, spu::max_dma_size) / widest) /
                                      most_lanes() * most_lanes());
  }

  const kernel::Loop& open_stream(Node count) {
    const kernel::Cell stop(Node::of(r_, DType::boolean, 0));
    kernel::Scope& scope = open_loop({.begin = count.like(0).id(),
                                      .end = count.id(),
                                      .step = buffer_length(),
                                      .elementwise = step_kind_ == scalars,
                                      .stop = stop.id()},
                                     false);
    for (Walk& walk : walks_) {
      if (walk.streamed)
        walk.stepped =
            kernel::add_buffer(r_, walk.array, walk.options.double_buffered, walk.options.save);
    }
    note_views(scope);
    return scope.loop;
  }

  /// `in_buffer` subscripts a buffer, and `position` counts from the start of the whole loop.
  std::vector<Iterator::Item> items(Element::Position in_buffer, Node position, int unit) {
    std::vector<Iterator::Item> result;
    auto walk = walks_.begin();
    auto range = ranges_.begin();
    for (const Iterator::Source& source : it_.sources_) {
      if (std::holds_alternative<Iterator::Range>(source)) {
        const Node steps = unit == 1 ? position : (position.as_unsigned() / unit);
        const Node value =
            steps.as(DType::int64) * range->step + range->bounds.start.as(DType::int64);
        result.emplace_back(Expr({it_.recorder_, r_.weaken(value.id())}));
        ++range;
        continue;
      }
      Element::Position own = in_buffer;
      if (!walk->streamed)
        own.value =
            (info(*walk).contiguous ? position : position * Node(r_, info(*walk).axes[0].stride))
                .id();
      kernel::note_subscripts(r_, info(*walk), own.value, std::array{position.id()});
      const kernel::Handle array{it_.recorder_, walk++->stepped};
      step_kind_ == buffers ? result.emplace_back(Array(array))
                            : result.emplace_back(Element(array, own));
    }
    return result;
  }

  Iterator& it_;
  kernel::Recorder& r_;

  std::vector<Range> ranges_;
  std::vector<Walk> walks_;
  StepKind step_kind_ = scalars;
};

Iterator::Iterator(Stream& c, Source source, Where where) : recorder_(c.recorder()), where_(where) {
  sources_.push_back(std::move(source));
}

Iterator::Iterator(Stream& c, std::span<const Iterator> parts, Where where)
    : recorder_(c.recorder()), where_(where) {
  if (parts.empty()) recorder_->at(where).fail("zip_iter needs at least one iterator");
  if (where.file == nullptr) where_ = parts.front().where_;
  for (const Iterator& part : parts) {
    if (part.recorder_ != recorder_)
      recorder_->at(where_).fail("a zipped iterator belongs to another stream");
    sources_.insert(sources_.end(), part.sources_.begin(), part.sources_.end());
    unroll_ = std::max(unroll_, part.unroll_);
    parallel_ |= part.parallel_;
    if (part.parallel_) sharing_ = part.sharing_;
    if (part.simd_) simd_ = part.simd_;
  }
}

void Iterator::set_unroll(int factor) {
  if (factor < 1 || factor > kernel::Recorder::max_unroll / unroll_) {
    recorder_->at(where_).fail(fmt::format("the unroll factor is {}, outside 1..{}", factor,
                                           kernel::Recorder::max_unroll / unroll_));
  }
  unroll_ *= factor;
}

void Iterator::set_parallel(Sharing sharing) {
  if (sharing.chunk < 0)
    recorder_->at(where_).fail(fmt::format("the chunk is {}, which is negative", sharing.chunk));
  parallel_ = true;
  sharing_ = sharing;
}

std::vector<Iterator::Item> Iterator::open() { return LoopOpener(*this).open(); }

void Iterator::close() {
  for (; !open_bodies_.empty(); open_bodies_.pop_back())
    kernel::close(recorder_->at({}), open_bodies_.back());
}

Loop<Expr> syn_range(Stream& c, const Term& start, const Term& stop, std::int64_t step) {
  constexpr std::int64_t max_step = std::int64_t{1} << 48;
  const Expr first = c.stage(start);
  const Expr last = c.stage(stop);
  for (const Type type : {first.type(), last.type()}) {
    if (type.is_vector() || !is_integer(type.dtype))
      c.recorder()->fail("the bounds of a loop must be integers, not " + type.str());
  }
  if (step == 0 || step > max_step || step < -max_step)
    c.recorder()->fail("the step of a loop must not be 0, or beyond 2**48");
  return {c, Iterator::Range{first.handle(), last.handle(), step}, stop.where};
}

void sections(Stream& c, const std::vector<std::function<void()>>& bodies, Where where) {
  for (const Expr& turn : parallel(syn_iter(c, {std::ssize(bodies), where}), {Schedule::dynamic})) {
    for (int i = 0; i < std::ssize(bodies); ++i) c.if_(turn == Term(i, where), bodies[i]);
  }
}

}  // namespace synth

#include "synth/kernel/iterators.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/recorder.hpp"
#include "synth/isa/spu.hpp"

namespace synth {

using kernel::Node;
using kernel::ValueId;

/// Turns an Iterator's sources into one loop; or, for an SPU's loop over main memory, into a loop
/// over buffers around a loop over their elements.
class LoopOpener {
 public:
  explicit LoopOpener(Iterator& iterator)
      : it_(iterator), r_(iterator.recorder_->at(iterator.where_)) {
    for (const Iterator::Source& source : it_.sources_) {
      if (const auto* range = std::get_if<Iterator::Range>(&source)) ranges_.push_back(range);
      if (const auto* elements = std::get_if<Iterator::Elements>(&source))
        add_array(elements->array, {}, elements->vectors ? vectors : scalars);
      if (const auto* stream = std::get_if<Iterator::Buffers>(&source))
        add_array(stream->array, stream->options, buffers);
    }
    if (!ranges_.empty() && !arrays_.empty() && step_kind_ != scalars)
      r_.fail("a range can be zipped only with ranges and var_iter");
  }

  std::vector<Iterator::Item> open() {
    if (arrays_.empty() && ranges_.size() == 1) {
      const auto [start, stop] = bounds(*ranges_[0]);
      const kernel::Loop& loop = open_loop(
          {.begin = start.id(), .end = stop.id(), .step = ranges_[0]->step, .unroll = it_.unroll_});
      return make_vector(Expr({it_.recorder_, r_.weaken(loop.index)}));
    }
    Node count = common_count();
    Node first = count.like(0);
    if (!arrays_.empty() && r_.tree.isa == Isa::spu && info(0).stream == kernel::none) {
      const kernel::Loop& loop = open_stream(count);
      first = {r_, loop.index};
      count = {r_, loop.buffer_extent};
    }
    if (step_kind_ == buffers) return items(kernel::none, first);
    kernel::Loop loop{.begin = count.like(0).id(),
                      .end = count.id(),
                      .step = lanes(),
                      .vectors = step_kind_ == vectors,
                      .unroll = it_.unroll_};
    for (std::size_t i = 0; i < arrays_.size(); ++i)
      loop.arrays.emplace_back(info(i).address, info(i).dtype);
    const ValueId index = open_loop(std::move(loop)).index;
    return items(index, first + Node(r_, index));
  }

 private:
  enum StepKind { scalars, vectors, buffers };

  static std::vector<Iterator::Item> make_vector(Expr item) {
    std::vector<Iterator::Item> items;
    items.emplace_back(std::move(item));
    return items;
  }

  [[nodiscard]] const kernel::ArrayInfo& info(std::size_t i) const { return r_.arrays[arrays_[i]]; }
  [[nodiscard]] int lanes() const {
    return step_kind_ == vectors ? 16 / size_of(info(0).dtype) : 1;
  }

  void add_array(const Array& array, StreamOptions options, StepKind kind) {
    if (array.handle().recorder != it_.recorder_)
      r_.fail("array '" + array.name() + "' belongs to another stream");
    arrays_.push_back(array.handle().id);
    options_.push_back(options);
    const kernel::ArrayInfo& added = info(arrays_.size() - 1);
    r_.check_in_scope(r_.tree[added.address].block, "buffer");
    if (kind == buffers && (r_.tree.isa != Isa::spu || added.stream != kernel::none)) {
      r_.fail("stream_buffer needs an SPU stream and an array in main memory");
    }
    if (arrays_.size() == 1) step_kind_ = kind;
    if (kind != step_kind_)
      r_.fail("var_iter, vec_iter and stream_buffer cannot be zipped with each other");
    if (added.stream != info(0).stream)
      r_.fail("zipped buffers must come from one zip of stream_buffers");
    if (kind == vectors && size_of(added.dtype) != size_of(info(0).dtype))
      r_.fail("zipped vectors must have equal lane counts");
  }

  /// On an SPU, 32-bit counters are far cheaper; they serve where the bounds are known to be small.
  std::pair<Node, Node> bounds(const Iterator::Range& range) {
    constexpr std::int64_t small = 1 << 29;
    const Node start(r_, r_.operand(Expr(range.start)));
    const Node stop(r_, r_.operand(Expr(range.stop)));
    const auto is_small = [&](Node bound) {
      return r_.is_constant(bound.id()) &&
             std::abs(r_.tree[bound.id()].scalar().as<double>()) < small;
    };
    const bool narrow = r_.tree.isa == Isa::spu && it_.sources_.size() == 1 && is_small(start) &&
                        is_small(stop) && std::abs(range.step) < (1 << 16);
    const DType dtype = narrow ? DType::int32 : DType::int64;
    return {start.as(dtype), stop.as(dtype)};
  }

  /// The number of steps: the arrays' common length, cut short by any range.
  Node common_count() {
    std::optional<Node> count;
    if (!arrays_.empty()) count = Node(r_, info(0).extent);
    for (std::size_t i = 1; i < arrays_.size(); ++i)
      r_.tree.signature.equal_lengths.emplace_back(info(0).parameter, info(i).parameter);
    for (const Iterator::Range* range : ranges_) {
      const auto [start, stop] = bounds(*range);
      const std::int64_t stride = std::abs(range->step);
      const Node span = (range->step > 0 ? stop - start : start - stop).max(start.like(0));
      const Node steps = ((span.as(DType::uint64) + (stride - 1)) / stride).as(DType::int64);
      count = count ? count->as(DType::int64).min(steps).as(count->type().dtype) : steps;
    }
    return count.value();
  }

  kernel::Loop& open_loop(kernel::Loop loop) {
    loop.parallel = it_.parallel_ && it_.open_bodies_.size() == already_open_;
    kernel::Loop& opened = r_.open_loop(std::move(loop));
    if (it_.open_bodies_.size() == already_open_) it_.open_bodies_.push_back(kernel::none);
    it_.open_bodies_.push_back(opened.body);
    return opened;
  }

  /// Elements in a buffer. Every buffer starts on a quadword, whatever its dtype.
  [[nodiscard]] int buffer_length() const {
    constexpr int default_total = 128 * 1024;
    int widest = 1;
    int narrowest = 8;
    std::optional<int> length;
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      const int size = size_of(info(i).dtype);
      widest = std::max(widest, size);
      narrowest = std::min(narrowest, size);
      if (const auto bytes = options_[i].buffer_size) {
        if (*bytes <= 0 || *bytes % 16 != 0 || *bytes > static_cast<int>(spu::local_store_size)) {
          r_.fail(fmt::format(
              "buffer_size is {}; it must be a positive multiple of 16 that fits the local store",
              *bytes));
        }
        length = std::min(length.value_or(*bytes), *bytes / size);
      }
    }
    const auto share = static_cast<int>(std::bit_floor(default_total / (2 * arrays_.size())));
    const int granule = 16 / narrowest;
    return std::max(
        granule, length.value_or(std::min(share, spu::max_dma_size) / widest) / granule * granule);
  }

  const kernel::Loop& open_stream(Node count) {
    const kernel::Loop& loop = open_loop({.begin = count.like(0).id(),
                                          .end = count.id(),
                                          .step = buffer_length(),
                                          .unroll = step_kind_ == buffers ? it_.unroll_ : 1});
    for (std::size_t i = 0; i < arrays_.size(); ++i)
      arrays_[i] = r_.add_buffer(arrays_[i], options_[i].double_buffered, options_[i].save);
    return loop;
  }

  /// `index` subscripts the arrays, and `position` counts from the start of the whole loop.
  std::vector<Iterator::Item> items(ValueId index, Node position) {
    std::vector<Iterator::Item> result;
    auto array = arrays_.begin();
    for (const Iterator::Source& source : it_.sources_) {
      if (const auto* range = std::get_if<Iterator::Range>(&source)) {
        const Node value = position.as(DType::int64) * range->step + bounds(*range).first;
        result.emplace_back(Expr({it_.recorder_, r_.weaken(value.id())}));
      } else if (step_kind_ == buffers) {
        result.emplace_back(Array({it_.recorder_, *array++}));
      } else {
        result.emplace_back(Element({it_.recorder_, *array++}, index, lanes()));
      }
    }
    return result;
  }

  Iterator& it_;
  kernel::Recorder& r_;
  const std::size_t already_open_ = it_.open_bodies_.size();
  std::vector<const Iterator::Range*> ranges_;
  std::vector<int> arrays_;
  std::vector<StreamOptions> options_;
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
  }
}

void Iterator::set_unroll(int factor) {
  if (factor < 1 || factor > kernel::Recorder::max_unroll / unroll_) {
    recorder_->at(where_).fail(fmt::format("the unroll factor is {}, outside 1..{}", factor,
                                           kernel::Recorder::max_unroll / unroll_));
  }
  unroll_ *= factor;
}

std::vector<Iterator::Item> Iterator::open() { return LoopOpener(*this).open(); }

void Iterator::close() {
  while (!open_bodies_.empty()) {
    const int body = open_bodies_.back();
    open_bodies_.pop_back();
    if (body == kernel::none) return;
    recorder_->at({}).close_loop(body);
  }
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

}  // namespace synth

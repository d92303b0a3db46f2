// Synthetic loops. A `for` over one of these runs its body once, to record it.
#pragma once

#include <cstddef>
#include <iterator>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "synth/kernel/sharing.hpp"
#include "synth/kernel/stream.hpp"

namespace synth {

struct StreamOptions {
  /// In bytes, a multiple of 16. By default 16 KiB, or less if many streams are zipped.
  std::optional<int> buffer_size{};
  /// Moves the next buffer while the body works on this one.
  bool double_buffered = true;
  /// Writes each buffer back. By default, only if the body writes to it.
  std::optional<bool> save{};
};

/// What a loop runs over, and how.
class Iterator {
 public:
  struct Range {
    kernel::Handle start;
    kernel::Handle stop;
    std::int64_t step;
  };
  struct Elements {
    Array array;
    bool vectors;
  };
  struct Buffers {
    Array array;
    StreamOptions options;
  };
  using Source = std::variant<Range, Elements, Buffers>;
  using Item = std::variant<Expr, Element, Array>;

  Iterator(Stream& c, Source source, Where where);
  /// Steps the iterators together.
  Iterator(Stream& c, std::span<const Iterator> parts, Where where);

  void set_unroll(int factor);
  void set_parallel(Sharing sharing);
  void set_simd(bool reorders_floats) { simd_ = reorders_floats; }

  /// Starts recording the body, and returns an item for each source. Open a copy for each loop.
  std::vector<Item> open();
  void close();

 private:
  friend class LoopOpener;

  std::shared_ptr<kernel::Recorder> recorder_;
  std::vector<Source> sources_;
  int unroll_ = 1;
  bool parallel_ = false;
  Sharing sharing_;
  std::optional<bool> simd_;  // whether floats may be reordered
  Where where_;
  std::vector<int> open_bodies_;
};

/// An Iterator for range-based `for`. It yields its one item, or a tuple of several.
template <class... Items>
class Loop : public Iterator {
 public:
  using Iterator::Iterator;

  class Cursor {
   public:
    explicit Cursor(Iterator loop) : loop_(std::move(loop)), items_(loop_.open()) {}

    auto operator*() { return take(std::index_sequence_for<Items...>{}); }
    void operator++() {
      loop_.close();
      done_ = true;
    }
    bool operator!=(std::default_sentinel_t /*end*/) const { return !done_; }

   private:
    template <std::size_t... I>
    auto take(std::index_sequence<I...> /*positions*/) {
      if constexpr (sizeof...(Items) == 1) {
        return std::get<Items...>(std::move(items_[0]));
      } else {
        return std::tuple<Items...>(std::get<Items>(std::move(items_[I]))...);
      }
    }

    Iterator loop_;
    std::vector<Item> items_;
    bool done_ = false;
  };

  [[nodiscard]] Cursor begin() const { return Cursor(*this); }
  static std::default_sentinel_t end() { return {}; }
};

/// start, start + step, ... up to but not including stop. The bounds may be staged.
Loop<Expr> syn_range(Stream& c, const Term& start, const Term& stop, std::int64_t step = 1);
inline Loop<Expr> syn_range(Stream& c, const Term& stop) { return syn_range(c, 0, stop); }
inline Loop<Expr> syn_iter(Stream& c, const Term& count) { return syn_range(c, count); }

/// Each element in turn.
inline Loop<Element> var_iter(Stream& c, const Array& array, Where where = Where::here()) {
  return {c, Iterator::Elements{array, false}, where};
}
/// A vector of elements at a time. Lanes past the end stay out of stores and outer variables.
inline Loop<Element> vec_iter(Stream& c, const Array& array, Where where = Where::here()) {
  return {c, Iterator::Elements{array, true}, where};
}
/// Moves an array through an SPU's local store, one buffer at a time.
inline Loop<Array> stream_buffer(Stream& c, const Array& array, StreamOptions options = {},
                                 Where where = Where::here()) {
  return {c, Iterator::Buffers{array, options}, where};
}

// The same over an array that is bound to the kernel.
inline Loop<Element> var_iter(Stream& c, const ArrayView& bound, Where where = Where::here()) {
  return var_iter(c, c.array(bound, where), where);
}
inline Loop<Element> vec_iter(Stream& c, const ArrayView& bound, Where where = Where::here()) {
  return vec_iter(c, c.array(bound, where), where);
}
inline Loop<Array> stream_buffer(Stream& c, const ArrayView& bound, StreamOptions options = {},
                                 Where where = Where::here()) {
  return stream_buffer(c, c.array(bound, where), options, where);
}

/// Steps the loops together. Arrays must have equal lengths; a range takes one step for each
/// element, vector or buffer, and ends the loop early.
template <class... Items>
Loop<Items...> zip_iter(Stream& c, const Loop<Items>&... parts) {
  return {c, std::array<Iterator, sizeof...(Items)>{parts...}, Where()};
}

/// Repeats the body `factor` times in each trip around the loop.
template <std::derived_from<Iterator> L>
L unroll(L loop, int factor) {
  loop.set_unroll(factor);
  return loop;
}

/// Shares the iterations among the workers. By default each gets one contiguous part.
template <std::derived_from<Iterator> L>
L parallel(L loop, Sharing sharing = {}) {
  loop.set_parallel(sharing);
  return loop;
}

/// Runs a loop over scalars on vectors, with the same result. With `reorder`, a float reduction may
/// be combined in another order.
template <std::derived_from<Iterator> L>
L simdize(L loop, bool reorder = false) {
  loop.set_simd(reorder);
  return loop;
}

/// Each function runs once, to record code that one of the workers runs.
void sections(Stream& c, const std::vector<std::function<void()>>& bodies,
              Where where = Where::here());

}  // namespace synth

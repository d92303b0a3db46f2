// A copy goes row by row. Where the two ends have equal low address bits and no gaps, it is a few
// aligned transfers. Otherwise it passes through a buffer: in one piece if main memory has no gaps,
// and else by a list, with a quadword for each element.
#include <fmt/core.h>

#include "frontend/operands.hpp"
#include "kernel/allocator.hpp"
#include "kernel/arrays.hpp"
#include "kernel/hazards.hpp"
#include "synth/kernel/dma.hpp"
#include "transform/dma.hpp"
#include "transform/unaligned.hpp"

namespace synth {
namespace {

using namespace kernel;

constexpr int buffer_size = 2048;
constexpr int list_length = buffer_size / 16;
constexpr int list_offset = buffer_size + 16;

/// Steps are in bytes, and have the type of their address.
struct Axis {
  Node extent;
  Node local_step;
  Node main_step;
};

class Copy {
 public:
  Copy(Recorder& r, bool gets, int size) : r_(r), gets_(gets), size_(size) {}

  void run(std::span<const Axis> axes, Node local, Node main) {
    rows(axes, local, main);
    wait();
  }

 private:
  Node word(std::int64_t number) { return Node::of(r_, DType::int32, number); }
  void wait() { transform::wait_for_tags(word(1 << transform::spare_tag)); }
  void send(int modifier, Node local, Node main, Node size) {
    transform::dma((gets_ ? spu::MFC_GET : spu::MFC_PUT) + modifier, local, main, size,
                   word(transform::spare_tag));
  }
  bool is_dense(Node step) {
    const auto known = r_.uniform(step.id());
    return known && known->as<std::int64_t>() == size_;
  }
  Node buffer() {
    if (!r_.scratch_buffer)
      r_.scratch_buffer = allocate(r_, "the buffer of dma_copy", list_offset + 8 * list_length);
    return *r_.scratch_buffer;
  }
  static Node skew(Node main) { return main.as(DType::int32) & 15; }

  /// `body` gets the two addresses and how many steps are left, and returns how many it has done.
  void walk(const Axis& axis, Node local, Node main, auto body) {
    const Cell left(axis.extent);
    const Cell own(local);
    const Cell other(main);
    repeat_while(
        r_, [&] { return *left > 0; },
        [&] {
          const Node done = body(*own, *other, *left);
          own.set(*own + axis.local_step * done);
          other.set(*other + axis.main_step * done.as(main.dtype()));
          left.set(*left - done);
        });
  }

  void rows(std::span<const Axis> axes, Node local, Node main) {
    const Axis& axis = axes.front();
    if (axes.size() > 1) {
      return walk(axis, local, main, [&](Node own, Node other, Node /*left*/) {
        rows(axes.subspan(1), own, other);
        return word(1);
      });
    }
    if (!is_dense(axis.main_step)) return by_list(axis, local, main);
    const Node in_line =
        is_dense(axis.local_step) ? skew(main).is(local & 15) : Node::of(r_, DType::boolean, 0);
    when(in_line, [&] { directly(local, main, axis.extent * size_); });
    when(~in_line, [&] { through_buffer(axis, local, main); });
  }

  void directly(Node local, Node main, Node bytes) {
    walk({bytes, word(1), main.like(1)}, local, main, [&](Node own, Node other, Node left) {
      const Node aligned = (own | 8) & -(own | 8);
      const Node fitting =
          (left >= 4).select((left >= 8).select(word(8), word(4)), left.min(word(2)));
      const Node piece =
          ((own & 15).is(0) & (left >= 16))
              .select((left & ~15).min(word(spu::max_dma_size)), aligned.min(fitting));
      send(0, own, other, piece);
      return piece;
    });
  }

  /// Between the local array and the buffer, whichever way the copy goes.
  void move_element(Node local, Node buffered) {
    store(gets_ ? local : buffered, load(gets_ ? buffered : local, {integer_dtype(size_, false)}));
  }

  void move_locally(Node step, Node local, Node buffered, Node count) {
    const int lanes = 16 / size_;
    const Node whole = is_dense(step) ? count & -lanes : word(0);
    if (is_dense(step)) {
      walk({whole, step, step}, local, buffered, [&](Node own, Node other, Node /*left*/) {
        transform::store_unaligned(
            gets_ ? own : other, gets_ ? local : buffered,
            transform::load_unaligned(gets_ ? other : own, gets_ ? buffered : local,
                                      {DType::uint8, 16}));
        return word(lanes);
      });
    }
    walk({count - whole, step, word(size_)}, local + whole * size_, buffered + whole * size_,
         [&](Node own, Node other, Node /*left*/) {
           move_element(own, other);
           return word(1);
         });
  }

  void through_buffer(const Axis& axis, Node local, Node main) {
    walk(axis, local, main, [&](Node own, Node other, Node left) {
      const Node count = left.min(word(buffer_size / size_));
      const Node buffered = buffer() + skew(other);
      if (!gets_) move_locally(axis.local_step, own, buffered, count);
      directly(buffered, other, count * size_);
      wait();
      if (gets_) move_locally(axis.local_step, own, buffered, count);
      return count;
    });
  }

  void by_list(const Axis& axis, Node local, Node main) {
    walk(axis, local, main, [&](Node first_own, Node first, Node left) {
      const Node high = first.shift_in_zeros(32);
      // The elements of a list share the high word of their address.
      const Node most = left.min(word(list_length));
      const Node last = first + axis.main_step * (most - 1).as(DType::int64);
      const Node count = last.shift_in_zeros(32).is(high).select(most, word(1));
      const auto each = [&](auto visit) {
        walk({count, axis.local_step, axis.main_step}, first_own, first,
             [&](Node own, Node other, Node rest) {
               visit(own, other, count - rest);
               return word(1);
             });
      };
      const auto move = [&](Node own, Node other, Node index) {
        move_element(own, buffer() + (index << 4) + skew(other));
      };
      const Node list = buffer() + list_offset;
      each([&](Node own, Node other, Node index) {
        store(list + (index << 3), (other & 0xFFFF'FFFF) | std::int64_t{size_} << 32);
        if (!gets_) move(own, other, index);
      });
      send(spu::MFC_LIST, buffer(), high << 32 | list.as(DType::int64), count << 3);
      wait();
      if (gets_) each(move);
      return count;
    });
  }

  Recorder& r_;
  bool gets_;
  int size_;  // of an element
};

}  // namespace

void dma_copy(Stream& c, const Array& to, const Array& from, Where where) {
  Recorder& r = frontend::on_an_spu(*c.recorder(), where, "DMA commands");
  for (const Array* array : {&to, &from}) frontend::require_own(r, array->handle());
  const bool gets = info_of(r, from.handle().id).in_main_memory;
  const int local = (gets ? to : from).handle().id;
  const int main = (gets ? from : to).handle().id;
  if (info_of(r, local).in_main_memory || !info_of(r, main).in_main_memory)
    r.fail("dma_copy needs one array in the local store and one in main memory");
  if (to.dtype() != from.dtype() || to.ndim() != from.ndim()) {
    r.fail(
        fmt::format("dma_copy needs one dtype and one shape: '{}' is {}-dimensional {}, and '{}' "
                    "{}-dimensional {}",
                    to.name(), to.ndim(), name_of(to.dtype()), from.name(), from.ndim(),
                    name_of(from.dtype())));
  }
  note_explicit_access(r, local, gets);
  note_explicit_access(r, main, !gets);
  const int size = size_of(to.dtype());
  std::vector<Axis> axes;
  for (int axis = 0; axis < to.ndim(); ++axis) {
    const Node extent(r, r.arrays[local].axes[axis].extent);
    const Node differs = ~extent.is(Node(r, r.arrays[main].axes[axis].extent));
    r.check(
        differs.as(DType::int64), Node::of(r, DType::int64, 1),
        fmt::format("dma_copy needs one shape, and the views of '{}' and '{}' differ in axis {}",
                    to.name(), from.name(), axis));
    axes.push_back({extent, stride_of(r, local, axis) * size,
                    stride_of(r, main, axis).as(DType::int64) * size});
  }
  if (r.arrays[local].contiguous && r.arrays[main].contiguous)
    axes = {{size_of(r, local), axes[0].local_step.like(size), axes[0].main_step.like(size)}};
  Copy(r, gets, size).run(axes, {r, r.arrays[local].address}, {r, r.arrays[main].address});
}

}  // namespace synth

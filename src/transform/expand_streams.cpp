// for buffer in stream:   ->   get the first buffer
//   body                       repeat: get the next buffer; wait for this one; body; put it; swap
//                              wait for the last puts
//
// Each of the two halves has a tag, and a get is fenced behind the put that last used its half. A
// subscript of main memory is one small transfer, waited for at once, and an atomic moves its line.
#include <algorithm>
#include <set>
#include <utility>

#include "kernel/allocator.hpp"
#include "synth/isa/spu.hpp"
#include "transform/dma.hpp"
#include "transform/passes.hpp"
#include "transform/rewriter.hpp"

namespace synth::transform {
namespace {

constexpr int max_depth = 8;

class StreamExpander : public Rewriter {
 public:
  StreamExpander(const Tree& tree, bool buffered) : Rewriter(tree) {
    for (const Loop& loop : tree.loops) {
      for (const Streamed& stream : loop.streams) {
        if (loop.unbuffered || !buffered) unbuffered_.insert(stream.buffer_address);
      }
    }
    tree.walk(0, [&](const Statement& statement) {
      const auto* define = std::get_if<Define>(&statement.what);
      if (!line_ && define != nullptr && tree[define->value].op == Op::load_reserved)
        line_ = allocate(b, "the line for atomics", 128);
      if (spare_ ||
          (define != nullptr ? !is_remote_load(define->value) : !is_remote_store(statement)))
        return;
      spare_ = allocate(b, "the quadword for subscripts of main memory", 16);
    });
  }

 private:
  struct Channel {
    const Streamed& stream;
    int size;      // of an element
    int bytes;     // of a buffer
    Cell address;  // of this buffer's part of the array
    Cell local;    // with the same low four bits
    int swap;      // xor into `local` for the other half; 0 with one buffer
  };

  Node word(std::int64_t number) { return Node::of(b, DType::int32, number); }
  Node element_address(ValueId array, Node index, DType dtype) {
    return (*this)[array] + index.as(DType::int64) * size_of(dtype);
  }

  /// `size` is a multiple of 16, and at most `limit`.
  void transfer(int opcode, Node local, Node address, Node size, int limit, Node tag) {
    for (int done = 0; done < limit; done += spu::max_dma_size) {
      const Node piece =
          limit <= spu::max_dma_size ? size : (size - done).min(word(spu::max_dma_size));
      when(piece > 0, [&] { dma(opcode, local + done, address + done, piece, tag); });
    }
  }

  /// A get may take whole quadwords at both ends.
  void get(const Channel& c, Node local, Node address, Node count, Node tag) {
    if (!c.stream.fetch) return;
    const int mask = c.stream.aligned ? -1 : ~15;
    const int halo = (c.stream.halo * c.size + 15) & ~15;
    const Node size = ((count + c.stream.halo) * c.size + (local & ~mask) + 15) & ~15;
    transfer(spu::MFC_GET + spu::MFC_FENCE, local & mask, address & mask, size,
             c.bytes + halo + (c.stream.aligned ? 0 : 16), tag);
  }

  /// A put may not, so its ends go as naturally aligned pieces.
  void put(const Channel& c, Node count, Node tag) {
    const Node size = count * c.size;
    const Cell done(word(0));
    const auto put_piece = [&](Node condition, int piece) {
      when(condition, [&] {
        dma(spu::MFC_PUT, *c.local + *done, *c.address + (*done).as(DType::int64), word(piece),
            tag);
        done.set(*done + piece);
      });
    };
    for (int piece = c.size; piece <= 8 && !c.stream.aligned; piece *= 2)
      put_piece((((*c.local + *done) & piece) > 0) & (size - *done >= piece), piece);
    const Node first = c.stream.aligned ? word(0) : *done;
    const Node middle = (size - first) & ~15;
    transfer(spu::MFC_PUT, *c.local + first, *c.address + first.as(DType::int64), middle, c.bytes,
             tag);
    done.set(first + middle);
    for (int piece = 8; piece >= c.size; piece /= 2) put_piece(((size - first) & piece) > 0, piece);
  }

  Channel make_channel(const Streamed& stream, Node begin, int length) {
    const int size = size_of(stream.dtype);
    const auto half = [&] {
      const Node local = allocate(b, "a stream's buffer (see buffer_size)",
                                  (length + stream.halo) * size + (stream.aligned ? 0 : 32));
      return static_cast<int>(b.tree[local.id()].number);
    };
    const int first = half();
    const int second = stream.double_buffered ? half() : first;
    const Node address = element_address(stream.array_address, begin, stream.dtype);
    return {stream,
            size,
            length * size,
            Cell(address),
            Cell(stream.aligned ? word(first) : (address.as(DType::int32) & 15) + first),
            first ^ second};
  }

  /// The body runs once, with each array standing in for its buffer.
  void without_buffers(const Loop& loop) {
    const Node begin = (*this)[loop.begin];
    replace(loop.index, begin);
    replace(loop.buffer_extent, (*this)[loop.end] - begin);
    for (const Streamed& stream : loop.streams)
      replace(stream.buffer_address, element_address(stream.array_address, begin, stream.dtype));
    copy(loop.body);
  }

  void loop(const Loop& loop) override {
    if (loop.streams.empty()) return Rewriter::loop(loop);
    if (unbuffered_.contains(loop.streams[0].buffer_address)) return without_buffers(loop);
    if (depth_ == max_depth)
      fail("streams nest at most 8 deep; those in subroutines count as outer ones");
    const std::size_t outer_allocations = b.tree.allocations.size();
    // Tags come from the top, away from those that hand-written DMA tends to use.
    const int first_tag = 30 - 4 * depth_++;
    const int single_tag = first_tag - 1;
    const Node begin = (*this)[loop.begin];
    const Node end = (*this)[loop.end];
    const Node length = word(loop.step);
    std::vector<Channel> channels;
    for (const Streamed& stream : loop.streams)
      channels.push_back(make_channel(stream, begin, static_cast<int>(loop.step)));
    least_room_ = std::min(least_room_, room_left(b.tree));
    const Cell position(begin);
    const Cell tag(word(first_tag));
    const Cell tag_bit(word(std::int64_t{1} << first_tag));
    const Node both_bits = word(std::int64_t{3} << first_tag);
    const Node single_bit = word(std::int64_t{1} << single_tag);
    const auto tag_of = [&](const Channel& c) { return c.swap != 0 ? *tag : word(single_tag); };

    for (const Channel& c : channels) {
      if (c.swap != 0)
        when(end > begin, [&] { get(c, *c.local, *c.address, (end - begin).min(length), *tag); });
    }
    repeat_while(
        b, [&] { return (*position < end) & ~*cell(loop.stop); },
        [&] {
          const Node left = end - *position;
          const Node count = left.min(length);
          for (const Channel& c : channels) {
            if (c.swap == 0) get(c, *c.local, *c.address, count, tag_of(c));
            if (c.swap != 0)
              when(left > length, [&] {
                get(c, *c.local ^ c.swap, *c.address + c.bytes, (left - length).min(length),
                    *tag ^ 1);
              });
          }
          wait_for_tags(*tag_bit | single_bit);
          replace(loop.index, *position);
          replace(loop.buffer_extent, count);
          for (const Channel& c : channels) replace(c.stream.buffer_address, *c.local);
          const auto save = [&] {
            for (const Channel& c : channels) {
              if (c.stream.save) put(c, count, tag_of(c));
            }
          };
          ways_out_.emplace_back([&] {
            save();
            wait_for_tags(both_bits | single_bit);
          });
          copy(loop.body);
          ways_out_.pop_back();
          save();
          for (const Channel& c : channels) {
            c.address.set(*c.address + c.bytes);
            if (c.swap != 0) c.local.set(*c.local ^ c.swap);
          }
          position.set(*position + length);
          tag.set(*tag ^ 1);
          tag_bit.set(*tag_bit ^ both_bits);
        });
    wait_for_tags(both_bits | single_bit);
    deepest_ = std::max(deepest_, depth_--);
    b.tree.allocations.resize(outer_allocations);
  }

  /// A subroutine may be called from inside another stream, so it keeps its buffers and tags.
  void copy_subroutine(const Statement& statement) {
    least_room_ = room_left(b.tree);
    deepest_ = depth_;
    Rewriter::rewrite(statement);
    if (const std::int64_t used = room_left(b.tree) - least_room_; used > 0)
      allocate(b, "a subroutine's buffers", used);
    depth_ = deepest_;
  }

  [[nodiscard]] bool is_remote(ValueId array, Access access) const {
    return access == Access::remote || unbuffered_.contains(array);
  }
  [[nodiscard]] bool is_remote_load(ValueId id) const {
    return source[id].op == Op::element &&
           is_remote(source[id].args[0], static_cast<Access>(source[id].number));
  }
  [[nodiscard]] bool is_remote_store(const Statement& statement) const {
    const auto* store = std::get_if<StoreElement>(&statement.what);
    return store != nullptr && is_remote(store->address, store->access);
  }

  /// The element's address, and its place in the spare quadword.
  std::pair<Node, Node> locate(ValueId array, ValueId index, DType dtype) {
    b.space = 0;  // all arrays share it
    const Node address = element_address(array, (*this)[index], dtype);
    return {address, spare_.value() + (address.as(DType::int32) & 15)};
  }

  Node run_atomic(const Value& value) {
    b.space = 0;
    const Node address = (*this)[value.args[0]];
    const Node local = line_.value() + (address.as(DType::int32) & 127);
    if (value.op == Op::load_reserved) {
      atomic_dma(spu::MFC_GETLLAR, *line_, address & ~127);
      return load(local, value.type);
    }
    store(local, (*this)[value.args[1]]);
    return atomic_dma(spu::MFC_PUTLLC, *line_, address & ~127).is(0);
  }

  ValueId define(ValueId id) override {
    if (source[id].op == Op::load_reserved || source[id].op == Op::store_conditional)
      return run_atomic(source[id]).id();
    if (!is_remote_load(id)) return Rewriter::define(id);
    const Value& element = source[id];
    const auto [address, local] = locate(element.args[0], element.args[1], element.type.dtype);
    dma_and_wait(spu::MFC_GET, local, address, size_of(element.type.dtype));
    return load(local, element.type).id();
  }

  void rewrite(const Statement& statement) override {
    const auto* element = std::get_if<StoreElement>(&statement.what);
    if (std::holds_alternative<Subroutine>(statement.what)) return copy_subroutine(statement);
    if (std::holds_alternative<Return>(statement.what)) {
      for (const auto& finish : ways_out_) finish();
    }
    if (!is_remote_store(statement)) return Rewriter::rewrite(statement);
    const Node value = (*this)[element->value];
    const auto [address, local] = locate(element->address, element->index, value.dtype());
    store(local, value);
    dma_and_wait(spu::MFC_PUT, local, address, size_of(value.dtype()));
  }

  std::set<ValueId> unbuffered_;                 // buffer addresses in the source
  std::vector<std::function<void()>> ways_out_;  // for each open stream
  std::optional<Node> spare_;
  std::optional<Node> line_;
  int depth_ = 0;
  // Since the last subroutine began
  int deepest_ = 0;
  std::int64_t least_room_ = 0;
};

}  // namespace

Tree expand_streams(const Tree& tree, bool buffered) {
  return StreamExpander(tree, buffered).run();
}

}  // namespace synth::transform

// for buffer in stream:   ->   get the first buffer
//   body                       repeat: get the next buffer; wait for this one; body; put it; swap
//                              wait for the last puts
//
// Each of the two halves has a tag, and a get is fenced behind the put that last used its half.
#include <fmt/core.h>

#include "synth/isa/spu.hpp"
#include "transform/passes.hpp"
#include "transform/rewriter.hpp"

namespace synth::transform {
namespace {

/// Kept free below the top of the local store.
constexpr int stack_reserve = 8192 + 128;

class StreamExpander : public Rewriter {
 public:
  explicit StreamExpander(const Tree& tree) : Rewriter(tree) { b.tree.buffers_begin = top_; }

 private:
  struct Channel {
    const Streamed& stream;
    int size;      // of an element
    int bytes;     // of a buffer
    Cell address;  // of this buffer's part of the array
    Cell local;
    int swap;  // xor into `local` for the other half; 0 with one buffer
  };

  Node word(std::int64_t number) { return {b, b.constant(Scalar::of(number).cast(DType::int32))}; }
  void write(int channel, Node value) { b.add(WriteChannel{channel, value.id()}); }

  void command(int opcode, Node local, Node address, Node size, Node tag) {
    write(spu::MFC_LSA, local);
    write(spu::MFC_EAH, (address >> 32).as(DType::int32));
    write(spu::MFC_EAL, address.as(DType::int32));
    write(spu::MFC_Size, size);
    write(spu::MFC_TagID, tag);
    write(spu::MFC_Cmd, word(opcode));
  }

  /// `size` is a multiple of 16, and at most `limit`.
  void transfer(int opcode, Node local, Node address, Node size, int limit, Node tag) {
    for (int done = 0; done < limit; done += spu::max_dma_size) {
      const Node piece =
          limit <= spu::max_dma_size ? size : (size - done).min(word(spu::max_dma_size));
      const auto issue = [&] { command(opcode, local + done, address + done, piece, tag); };
      done == 0 ? issue() : when(b, piece > word(0), issue);
    }
  }

  /// A get may run to the end of its last quadword.
  void get(const Channel& c, Node local, Node address, Node count, Node tag) {
    transfer(spu::MFC_GET + spu::MFC_FENCE, local, address, (count * c.size + 15) & ~15, c.bytes,
             tag);
  }

  /// A put may not, so its last bytes go as naturally aligned pieces.
  void put(const Channel& c, Node count, Node tag) {
    const Node size = count * c.size;
    transfer(spu::MFC_PUT, *c.local, *c.address, size & ~15, c.bytes, tag);
    for (int piece = 8; piece >= c.size; piece /= 2) {
      when(b, (size & piece) > word(0), [&] {
        const Node offset = size & (-2 * std::int64_t{piece});
        command(spu::MFC_PUT, *c.local + offset, *c.address + offset.as(DType::int64), word(piece),
                tag);
      });
    }
  }

  void wait(Node tag_mask) {
    write(spu::MFC_WrTagMask, tag_mask);
    write(spu::MFC_WrTagUpdate, word(spu::MFC_TAG_UPDATE_ALL));
    b.make({.op = Op::read_channel, .type = {DType::int32}, .number = spu::MFC_RdTagStat});
  }

  int allocate(int bytes) {
    top_ -= (bytes + 127) & ~127;
    if (top_ <= 0)
      fail(
          fmt::format("a buffer of {} bytes does not fit the 256 KiB local store beside the "
                      "others; choose a smaller buffer_size",
                      bytes));
    b.tree.buffers_begin = std::min(b.tree.buffers_begin, top_);
    return top_;
  }

  Channel make_channel(const Streamed& stream, Node begin, int length) {
    const int size = size_of(stream.dtype);
    const int first = allocate(length * size);
    const int second = stream.double_buffered ? allocate(length * size) : first;
    return {stream,           size,
            length * size,    {b, (*this)[stream.array_address] + begin.as(DType::int64) * size},
            {b, word(first)}, first ^ second};
  }

  void loop(const Loop& loop) override {
    if (loop.streams.empty()) return Rewriter::loop(loop);
    if (depth_ == 8) fail("streams nest at most 8 deep");
    const int outer_top = top_;
    // Tags come from the top, away from those that hand-written DMA tends to use.
    const int first_tag = 30 - 4 * depth_++;
    const int single_tag = first_tag - 1;
    const Node begin = (*this)[loop.begin];
    const Node end = (*this)[loop.end];
    const Node length = word(loop.step);
    std::vector<Channel> channels;
    for (const Streamed& stream : loop.streams)
      channels.push_back(make_channel(stream, begin, static_cast<int>(loop.step)));
    const Cell position(b, begin);
    const Cell counter(b, end - begin);
    const Cell tag(b, word(first_tag));
    const Cell tag_bit(b, word(std::int64_t{1} << first_tag));
    const Node both_bits = word(std::int64_t{3} << first_tag);
    const Node single_bit = word(std::int64_t{1} << single_tag);
    const auto tag_of = [&](const Channel& c) { return c.swap != 0 ? *tag : word(single_tag); };

    when(b, end > begin, [&] {
      for (const Channel& c : channels) {
        if (c.swap != 0) get(c, *c.local, *c.address, (end - begin).min(length), *tag);
      }
    });
    repeat(b, counter, loop.step, [&] {
      const Node left = end - *position;
      const Node count = left.min(length);
      for (const Channel& c : channels) {
        if (c.swap == 0) {
          get(c, *c.local, *c.address, count, tag_of(c));
          continue;
        }
        when(b, left > length, [&] {
          get(c, *c.local ^ c.swap, *c.address + c.bytes, (left - length).min(length), *tag ^ 1);
        });
      }
      wait(*tag_bit | single_bit);
      replace(loop.index, *position);
      replace(loop.buffer_extent, count);
      for (const Channel& c : channels) replace(c.stream.buffer_address, *c.local);
      copy(loop.body);
      for (const Channel& c : channels) {
        if (c.stream.save) put(c, count, tag_of(c));
        c.address.set(*c.address + c.bytes);
        if (c.swap != 0) c.local.set(*c.local ^ c.swap);
      }
      position.set(*position + length);
      tag.set(*tag ^ 1);
      tag_bit.set(*tag_bit ^ both_bits);
    });
    wait(both_bits | single_bit);
    --depth_;
    top_ = outer_top;
  }

  int top_ = spu::local_store_size - stack_reserve;
  int depth_ = 0;
};

}  // namespace

Tree expand_streams(const Tree& tree) { return StreamExpander(tree).run(); }

}  // namespace synth::transform

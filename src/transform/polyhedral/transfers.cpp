#include "transform/polyhedral/transfers.hpp"

#include "transform/dma.hpp"
#include "transform/unaligned.hpp"

namespace synth::transform::polyhedral {
namespace {

using Arguments = const std::vector<Node>&;

Node is_misaligned(Node low, Node pitch) { return ~((low | pitch) & 15).is(0); }

void fetch_rows(Arguments given) {
  const Node local = given[0], high = given[1], low = given[2], pitch = given[3];
  const Node rows = given[4], width = given[5], list = given[6], end = given[7], tag = given[8];
  const Node size = is_misaligned(low, pitch).select(width + 16, width);
  Builder& b = local.builder();
  // The rows of a list must be of one size, which the last ones of an array may not have.
  const Cell count(rows);
  const auto last = [&] { return (low + (*count - 1) * pitch) & -16; };
  repeat_while(
      b, [&] { return (*count > 0) & (end - last() < size); },
      [&] {
        const Node bytes = end - last();
        when(bytes > 0, [&] {
          dma(low.like(spu::MFC_GET), local + (*count - 1) * size, high, last(), bytes, tag);
        });
        count.set(*count - 1);
      });
  when(*count > 0, [&] {
    const Cell pair(size.splat(4).with_lane(1, low).with_lane(3, low + pitch));
    const Node step = (*pair).like(0).with_lane(1, pitch * 2).with_lane(3, pitch * 2);
    count_to(*count * 8, {.step = 16}, [&](Node at, Loop& /*loop*/) {
      store(list + at, *pair & -16);
      pair.set(*pair + step);
    });
    dma(low.like(spu::MFC_GET + spu::MFC_LIST), local, high, list, *count * 8, tag);
  });
}

/// Each piece is the largest that is naturally aligned, or else all the whole quadwords.
void move_bytes(Arguments given) {
  const Node opcode = given[0], high = given[2], tag = given[5];
  const Cell local(given[1]), low(given[3]), left(given[4]);
  repeat_while(
      tag.builder(), [&] { return *left > 0; },
      [&] {
        Node size = (*left).like(1);
        for (int larger = 2; larger <= 16; larger *= 2) {
          const Node fits = (*low & (larger - 1)).is(0) & (*left >= larger);
          size = fits.select(larger < 16 ? size.like(larger) : *left & -16, size);
        }
        dma(opcode, *local, high, *low, size, tag);
        local.set(*local + size);
        low.set(*low + size);
        left.set(*left - size);
      });
}

/// A positive direction brings the rows to whole quadwords, and a negative one takes them back.
void shift_rows(Arguments given) {
  constexpr Type quadword{DType::uint8, 16};
  const Node pitch = given[2], rows = given[3], bytes = given[4];
  const Node from_stride = given[5], to_stride = given[6], direction = given[7];
  const Cell from(given[0]), to(given[0]), low(given[1]);
  count_to(rows, {}, [&](Node /*row*/, Loop& /*loop*/) {
    const Node source = *from + (direction > 0).select(*low & 15, -(*low & 15));
    const Node control = bytes_from(source);
    const Cell before(load(source, quadword));
    const auto copy = [&](Node first, Node count, int together) {
      count_to(count, {.step = 16 * together, .is_brief = true}, [&](Node at, Loop& /*loop*/) {
        std::vector<Node> parts{*before};
        for (int i = 1; i <= together; ++i)
          parts.push_back(load(source + first + at, quadword, 16 * i));
        for (int i = 0; i < together; ++i)
          store(*to + first + at, permute_bytes(parts[i], parts[i + 1], control), 16 * i);
        before.set(parts.back());
      });
    };
    copy(bytes.like(0), bytes & -128, 8);
    copy(bytes & -128, bytes & 127, 1);
    from.set(*from + from_stride);
    to.set(*to + to_stride);
    low.set(*low + pitch);
  });
}

}  // namespace

Transfers::Transfers(Builder& b)
    : fetch_(b, 9, fetch_rows), move_(b, 6, move_bytes), shift_(b, 8, shift_rows) {}

void Transfers::fetch(const Rows& rows, Node list, Node end, Node tag) const {
  fetch_({rows.local, rows.high, rows.low, rows.pitch, rows.count, tag.like(rows.width), list, end,
          tag});
}

void Transfers::move(int opcode, Node local, Node high, Node low, Node bytes, Node tag) const {
  move_({tag.like(opcode), local, high, low, bytes, tag});
}

void Transfers::align(const Rows& rows, int stride) const {
  const Node width = rows.low.like(rows.width);
  when(is_misaligned(rows.low, rows.pitch), [&] {
    shift_({rows.local, rows.low, rows.pitch, rows.count, width, width + 16, width.like(stride),
            width.like(1)});
  });
}

void Transfers::misalign(const Rows& rows) const {
  const Node stride = rows.low.like(rows.width + 16);
  when(is_misaligned(rows.low, rows.pitch), [&] {
    shift_({rows.local, rows.low, rows.pitch, rows.count, stride, stride, stride, stride.like(-1)});
  });
}

}  // namespace synth::transform::polyhedral

#include "transform/polyhedral/transfers.hpp"

#include "transform/dma.hpp"

namespace synth::transform::polyhedral {
namespace {

using Arguments = const std::vector<Node>&;

constexpr int first_routine = 1 << 23;

Node is_misaligned(Node low, Node pitch) { return ~((low | pitch) & 15).is(0); }

void fetch_rows(Arguments given) {
  const Node local = given[0], high = given[1], low = given[2], pitch = given[3];
  const Node list = given[6], end = given[7], tag = given[8];
  const Node size = is_misaligned(low, pitch).select(given[5] + 16, given[5]);
  Builder& b = local.builder();
  // The rows of a list must be of one size, which the last ones of an array may not have.
  const Cell count(given[4]);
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
  const Cell local(given[1]), low(given[3]), left(given[4]);
  repeat_while(
      given[0].builder(), [&] { return *left > 0; },
      [&] {
        Node size = (*left).like(1);
        for (int larger = 2; larger <= 16; larger *= 2) {
          const Node fits = (*low & (larger - 1)).is(0) & (*left >= larger);
          size = fits.select(larger < 16 ? size.like(larger) : *left & -16, size);
        }
        dma(given[0], *local, given[2], *low, size, given[5]);
        local.set(*local + size);
        low.set(*low + size);
        left.set(*left - size);
      });
}

void shift_rows(Arguments given) {
  constexpr Type quadword{DType::uint8, 16};
  const Node pitch = given[2], bytes = given[4], from_stride = given[5], to_stride = given[6];
  const Cell from(given[0]), to(given[0]), low(given[1]);
  count_to(given[3], {}, [&](Node /*row*/, Loop& /*loop*/) {
    const Node source = *from + (given[7] > 0).select(*low & 15, -(*low & 15));
    const Node skew = (source.as(DType::uint8) & 15).splat(16);
    const Node control = skew.lane_numbers() + skew;
    const Cell before(load(source, quadword));
    const auto copy = [&](Node first, Node count, int together) {
      count_to(count, {.step = 16 * together, .is_brief = true}, [&](Node at, Loop& /*loop*/) {
        std::vector<Node> parts{*before};
        for (int i = 1; i <= together; ++i)
          parts.push_back(load(source + first + at, quadword, 16 * i));
        for (int i = 0; i < together; ++i)
          store(*to + first + at,
                parts[i].make(Op::permute, quadword, parts[i + 1].id(), control.id()), 16 * i);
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

Routine::Routine(Builder& b, std::size_t arity, const std::function<void(Arguments)>& body)
    : b_(&b), number_(first_routine + static_cast<int>(b.tree.blocks.size())) {
  while (parameters_.size() < arity) parameters_.emplace_back(Node::of(b, DType::int32, 0));
  b.add(Subroutine{number_, b.nested([&] {
                     std::vector<Node> given;
                     for (const Cell& each : parameters_) given.push_back(*each);
                     body(given);
                   })});
}

void Routine::operator()(Arguments arguments) const {
  for (std::size_t i = 0; i < arguments.size(); ++i) parameters_[i].set(arguments[i]);
  b_->add(Call{number_});
}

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

#include "transform/team.hpp"

#include "kernel/allocator.hpp"
#include "object/abi.hpp"
#include "synth/isa/spu.hpp"
#include "transform/dma.hpp"
#include "transform/values.hpp"

namespace synth::transform {

using namespace kernel;

Team::Team(Builder& b)
    : b_(b), round_(Node::of(b, DType::int32, 0)), tickets_(Node::of(b, DType::uint32, 0)) {}

Node Team::workspace() const { return {b_, b_.declare({Op::workspace, {DType::int64}})}; }

void Team::order(Order kind) {
  if (b_.tree.isa == Isa::ppc) b_.add(kind);
}

void Team::publish(Node line, Node value) {
  store(local_line_.value_or(line), value);
  if (local_line_) atomic_dma(spu::MFC_PUTLLUC, *local_line_, line);
}

Node Team::fetch(Node line, Type type) {
  if (local_line_) atomic_dma(spu::MFC_GETLLAR, *local_line_, line);
  return load(local_line_.value_or(line), type);
}

Node Team::take_ticket() {
  b_.tree.signature.takes_workspace = true;
  const Node counter = workspace() + object::workspace_tickets;
  const Cell ticket(*tickets_);
  repeat_while(
      b_,
      [&] {
        const Node old = counter.make(Op::load_reserved, {DType::uint32});
        ticket.set(old);
        return ~counter.make(Op::store_conditional, {DType::boolean}, (old + 1).id());
      },
      [] {});
  return *ticket - *tickets_;
}

void Team::meet(const std::optional<Cell>& variable, Op op) {
  b_.tree.signature.takes_workspace = true;
  if (b_.tree.isa == Isa::spu && !local_line_)
    local_line_ = allocate(b_, "the line that workers meet through", 128);
  if (b_.tree.isa == Isa::spu) b_.add(Order::memory);
  when(worker_count(b_) > 1, [&] {
    round_.set(*round_ + 1);
    const Node round = *round_;
    const Node first =
        workspace() + (((round & 1) << 8) + object::workspace_shares).as(DType::int64);
    const Node own = first + worker_rank(b_).as(DType::int64) * object::workspace_share;
    if (variable) publish(own + 128, storable(**variable));
    order(Order::memory);
    publish(own, round);
    const Cell other(first);
    const Cell left(worker_count(b_));
    repeat(left, 1, b_, [&] {
      repeat_while(
          b_, [&] { return ~fetch(*other, round.type()).is(round); }, [&] { order(Order::pause); });
      order(Order::memory);
      if (variable) {
        const Node theirs =
            fetch(*other + 128, storable(**variable).type()).as((**variable).dtype());
        when(~(*other).is(first), [&] { variable->set((**variable).apply(op, theirs)); });
        when((*other).is(first), [&] { variable->set(theirs); });
      }
      other.set(*other + object::workspace_share);
    });
  });
}

}  // namespace synth::transform

#include "synth/kernel/peers.hpp"

#include <fmt/core.h>

#include "frontend/operands.hpp"
#include "kernel/allocator.hpp"
#include "transform/dma.hpp"

namespace synth {
namespace {

using namespace kernel;

class Peer {
 public:
  Peer(Stream& c, const Term& number)
      : r(c.recorder()->at(number.where)),
        base_(frontend::local_store_of(r, number) + spu::local_store_size) {}

  Node read(int offset) {
    if (r.tree.isa == Isa::spu) {
      transfer(spu::MFC_GET, offset);
      const Node value = load(local(offset), {DType::uint32});
      r.tree.values[value.id()].traits |= trait::worker;
      return value;
    }
    const ValueId value = r.make({.op = Op::load_register,
                                  .type = {DType::uint32},
                                  .args = {address(offset).id(), none, none},
                                  .traits = trait::worker});
    r.add(Order::registers);
    return {r, value};
  }

  void write(int offset, Node value) {
    if (r.tree.isa == Isa::ppc) {
      r.add(Order::registers);
      store(address(offset), value);
      return r.add(Order::registers);
    }
    store(local(offset), value);
    const bool is_signal = offset == spu::PS_SIGNAL_1 || offset == spu::PS_SIGNAL_2;
    transfer(is_signal ? spu::MFC_SNDSIG : spu::MFC_PUT, offset);
  }

  /// Until one of these bits of the mailbox status is set.
  void poll(int mask) {
    repeat_while(
        r, [&] { return (read(spu::PS_MBOX_STATUS) & mask).is(0); }, [] {});
  }

  Recorder& r;

 private:
  Node address(int offset) {
    if (offset < 0 || offset > spu::PS_SIGNAL_2 || offset % 4 != 0)
      r.fail(fmt::format("the problem state has no register at offset {}", offset));
    return base_ + offset;
  }
  Node local(int offset) {
    if (!r.scratch_line) r.scratch_line = allocate(r, "the line for signals", 128);
    return *r.scratch_line + (offset & 12);
  }

  void transfer(int opcode, int offset) {
    const Node place = local(offset);
    transform::dma_and_wait(opcode, place, address(offset), 4);
  }

  Node base_;
};

}  // namespace

void spu_send_signal(Stream& c, const Term& spu, int number, const Term& value) {
  Peer peer(c, spu);
  peer.write(frontend::is_first_signal(peer.r, number) ? spu::PS_SIGNAL_1 : spu::PS_SIGNAL_2,
             frontend::word(peer.r, value, "a signal"));
}

void spu_send_mail(Stream& c, const Term& spu, const Term& value) {
  Peer peer(c, spu);
  const Node mail = frontend::word(peer.r, value, "a mailbox");
  peer.poll(0xFF00);
  peer.write(spu::PS_IN_MBOX, mail);
}

Variable spu_receive_mail(Stream& c, const Term& spu) {
  Peer peer(c, spu);
  peer.poll(0xFF);
  return frontend::as_variable(c.recorder(), peer.read(spu::PS_OUT_MBOX));
}

Variable spu_read_problem_state(Stream& c, const Term& spu, int offset) {
  return frontend::as_variable(c.recorder(), Peer(c, spu).read(offset));
}

void spu_write_problem_state(Stream& c, const Term& spu, int offset, const Term& value) {
  Peer peer(c, spu);
  peer.write(offset, frontend::word(peer.r, value, "a register"));
}

Expr spu_local_store_address(Stream& c, const Term& spu) {
  return Expr({c.recorder(), frontend::local_store_of(c.recorder()->at(spu.where), spu).id()});
}

}  // namespace synth

#include "transform/dma.hpp"

#include <algorithm>

namespace synth::transform {
namespace {

using namespace kernel;

void write_addresses(Node local, Node high, Node low) {
  write_channel(spu::MFC_LSA, local);
  write_channel(spu::MFC_EAH, high);
  write_channel(spu::MFC_EAL, low);
}

}  // namespace

Node high_word(Node address) { return address.shift_in_zeros(32).as(DType::int32); }

void write_channel(int channel, Node value) {
  value.builder().add(WriteChannel{channel, value.id()});
}

Node read_channel(Builder& b, int channel) {
  return {b, b.make({.op = Op::read_channel,
                     .type = {DType::uint32},
                     .number = channel,
                     .traits = trait::worker})};
}

void dma(int opcode, Node local, Node address, Node size, Node tag) {
  dma(local.like(opcode), local, high_word(address), address.as(DType::int32), size, tag);
}

void dma(Node opcode, Node local, Node high, Node low, Node size, Node tag) {
  write_addresses(local, high, low);
  write_channel(spu::MFC_Size, size);
  write_channel(spu::MFC_TagID, tag);
  write_channel(spu::MFC_Cmd, opcode);
}

Node wait_for_tags(Node mask, int update) {
  write_channel(spu::MFC_WrTagMask, mask);
  write_channel(spu::MFC_WrTagUpdate, mask.like(update));
  return read_channel(mask.builder(), spu::MFC_RdTagStat);
}

void dma_and_wait(int opcode, Node local, Node address, int size) {
  for (int done = 0; done < size; done += spu::max_dma_size) {
    dma(opcode, local + done, address + done, local.like(std::min(size - done, spu::max_dma_size)),
        local.like(spare_tag));
  }
  wait_for_tags(local.like(1 << spare_tag));
}

Node atomic_dma(int opcode, Node local, Node address) {
  write_addresses(local, high_word(address), address.as(DType::int32));
  write_channel(spu::MFC_Cmd, local.like(opcode));
  return read_channel(local.builder(), spu::MFC_RdAtomicStat);
}

}  // namespace synth::transform

#include "transform/dma.hpp"

#include "synth/isa/spu.hpp"

namespace synth::transform {
namespace {

using namespace kernel;

void write(int channel, Node value) { value.builder().add(WriteChannel{channel, value.id()}); }

void read(Builder& b, int channel) {
  b.make({.op = Op::read_channel, .type = {DType::int32}, .number = channel});
}

void write_addresses(Node local, Node address) {
  write(spu::MFC_LSA, local);
  write(spu::MFC_EAH, address.shift_in_zeros(32).as(DType::int32));
  write(spu::MFC_EAL, address.as(DType::int32));
}

}  // namespace

void dma(int opcode, Node local, Node address, Node size, Node tag) {
  write_addresses(local, address);
  write(spu::MFC_Size, size);
  write(spu::MFC_TagID, tag);
  write(spu::MFC_Cmd, local.like(opcode));
}

void wait_for_tags(Node mask) {
  write(spu::MFC_WrTagMask, mask);
  write(spu::MFC_WrTagUpdate, mask.like(spu::MFC_TAG_UPDATE_ALL));
  read(mask.builder(), spu::MFC_RdTagStat);
}

void atomic_dma(int opcode, Node local, Node address) {
  write_addresses(local, address);
  write(spu::MFC_Cmd, local.like(opcode));
  read(local.builder(), spu::MFC_RdAtomicStat);
}

}  // namespace synth::transform

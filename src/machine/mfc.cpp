#include "machine/mfc.hpp"

#include <fmt/core.h>

#include "machine/reservation.hpp"
#include "machine/trap.hpp"
#include "synth/isa/spu.hpp"

namespace synth::machine {
namespace {

void check_transfer(u32 local, u64 address, u32 size) {
  if (size > spu::max_dma_size || (size % 16 != 0 && (size > 8 || !std::has_single_bit(size)))) {
    throw Trap(fmt::format(
        "DMA of {} bytes: the size must be 1, 2, 4, 8 or a multiple of 16 up to 16384", size));
  }
  const u32 alignment = std::min(size, 16U);
  if (address % alignment != 0 || (address ^ local) % 16 != 0) {
    throw Trap(
        fmt::format("DMA of {} bytes between local store 0x{:x} and 0x{:x}: both addresses "
                    "must be multiples of {} with equal low four bits",
                    size, local, address, alignment));
  }
}

}  // namespace

void Mfc::enqueue(u32 opcode) {
  opcode &= 0xFFFF;  // the class IDs above it only tune the bus
  const u32 ordering = opcode & (spu::MFC_BARRIER | spu::MFC_FENCE);
  const u32 direction = opcode - ordering;
  if (ordering == 3 || (direction != spu::MFC_GET && direction != spu::MFC_PUT)) {
    throw Trap(fmt::format("MFC command 0x{:x} is not a get or a put", opcode));
  }
  if (next.tag > 31) throw Trap(fmt::format("DMA tag {} is outside 0..31", next.tag));
  if (next.size == 0) return;
  const u32 local = next.local % spu::local_store_size;
  const u64 address = u64{next.address_high} << 32 | next.address_low;
  check_transfer(local, address, next.size);
  const u32 before_wrap = std::min(next.size, spu::local_store_size - local);
  transfer(direction == spu::MFC_PUT, local, address, before_wrap);
  if (before_wrap < next.size) {
    transfer(direction == spu::MFC_PUT, 0, address + before_wrap, next.size - before_wrap);
  }
}

void Mfc::transfer(bool put, u32 local, u64 address, u32 size) {
  if (put) {
    memory_.write(address, local_store_.at(local), size, Memory::Access::dma);
    Reservation::lose(memory_, address, size);
  } else {
    memory_.read(address, local_store_.at(local), size, Memory::Access::dma);
    local_store_.note_write(local, size);
  }
}

void Mfc::request_tag_status(u32 update) {
  if (update > spu::MFC_TAG_UPDATE_ALL) {
    throw Trap(fmt::format("tag update request {} is not 0, 1 or 2", update));
  }
  tag_status = tag_mask;
  if (update == spu::MFC_TAG_UPDATE_ANY && tag_mask == 0) tag_status.reset();
}

}  // namespace synth::machine

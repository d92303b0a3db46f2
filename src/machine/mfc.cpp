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
  const u32 local = next.local % spu::local_store_size;
  const u64 address = u64{next.address_high} << 32 | next.address_low;
  if (opcode == spu::MFC_GETLLAR || opcode == spu::MFC_PUTLLC || opcode == spu::MFC_PUTLLUC)
    return run_atomic(opcode, local & ~127U, address);
  const u32 ordering = opcode & (spu::MFC_BARRIER | spu::MFC_FENCE);
  const u32 direction = opcode - ordering;
  if (ordering == 3 || (direction != spu::MFC_GET && direction != spu::MFC_PUT)) {
    throw Trap(fmt::format("MFC command 0x{:x} is not a get, a put or an atomic", opcode));
  }
  if (next.tag > 31) throw Trap(fmt::format("DMA tag {} is outside 0..31", next.tag));
  if (next.size == 0) return;

  check_transfer(local, address, next.size);
  const u32 before_wrap = std::min(next.size, spu::local_store_size - local);
  transfer(direction == spu::MFC_PUT, local, address, before_wrap);
  if (before_wrap < next.size) {
    transfer(direction == spu::MFC_PUT, 0, address + before_wrap, next.size - before_wrap);
  }
}

void Mfc::run_atomic(u32 opcode, u32 local, u64 address) {
  constexpr u32 put_failed = 1, put_unconditionally = 2, got_line = 4;
  if (opcode == spu::MFC_GETLLAR) {
    // An SPU that reads the same thing again is waiting for a peer.
    if (!spu_.reservation.load_line(spu_.memory, address, local_store_.at(local))) spu_.yield();
    local_store_.note_write(local, Memory::line_size);
    atomic_status = got_line;
    return;
  }
  const bool conditional = opcode == spu::MFC_PUTLLC;
  const bool stored =
      spu_.reservation.store_line(spu_.memory, address, local_store_.at(local), conditional);
  atomic_status = !conditional ? put_unconditionally : stored ? 0 : put_failed;
}

void Mfc::transfer(bool put, u32 local, u64 address, u32 size) {
  if (put) {
    spu_.memory.write(address, local_store_.at(local), size, Memory::Access::dma);
    Reservation::lose(spu_.memory, address, size);
  } else {
    spu_.memory.read(address, local_store_.at(local), size, Memory::Access::dma);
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

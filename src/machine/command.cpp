#include "machine/command.hpp"

#include <fmt/core.h>

#include "support/plural.hpp"

namespace synth::machine {
namespace {

using namespace spu;
using Kind = Command::Kind;

constexpr u32 order_bits = MFC_BARRIER | MFC_FENCE;

enum Queues : u8 { neither = 0, spu_queue = 1, proxy_queue = 2, both = 3 };

/// The opcodes that take a fence or a barrier.
Queues decode_transfer(Command& command) {
  const u32 order = command.opcode & order_bits;
  const u32 plain = command.opcode - order;
  command.waits_for_tag = order != 0;
  command.holds_tag = order == MFC_BARRIER;
  command.kind = (plain & MFC_GET) != 0 ? Kind::get : Kind::put;
  command.is_list = (plain & MFC_LIST) != 0;
  command.starts_spu = (plain & MFC_START) != 0;
  switch (order == order_bits ? 0 : plain) {
    case MFC_GET:
    case MFC_PUT:
    case MFC_PUT + MFC_RESULT:
    case MFC_SNDSIG: return both;
    case MFC_GET + MFC_LIST:
    case MFC_PUT + MFC_LIST:
    case MFC_PUT + MFC_RESULT + MFC_LIST: return spu_queue;
    case MFC_GET + MFC_START:
    case MFC_PUT + MFC_START: return proxy_queue;
    default: return neither;
  }
}

Queues decode_opcode(Command& command) {
  switch (command.opcode) {
    case MFC_BARRIER_CMD: command.holds_all_tags = true; [[fallthrough]];
    case MFC_EIEIO:
    case MFC_SYNC: command.waits_for_tag = command.holds_tag = true; return both;
    case MFC_PUTQLLUC:
      command.kind = Kind::put_line;
      command.waits_for_tag = true;
      return spu_queue;
    case MFC_SDCRZ: command.kind = Kind::zero; return both;
    case MFC_SDCRT:
    case MFC_SDCRTST: return both;
    case MFC_SDCRST:
    case MFC_SDCRF:
    case MFC_GETLLAR:
    case MFC_PUTLLC:
    case MFC_PUTLLUC: return spu_queue;
    default: return decode_transfer(command);
  }
}

void check_list(u64 address, u32 size) {
  if (size > max_dma_size || size % 8 != 0) {
    throw Trap(fmt::format(
        "a DMA list of {} bytes: the size must be a multiple of 8 up to 16384, for 2048 elements",
        size));
  }
  if (address % 8 != 0) {
    throw Trap(fmt::format("a DMA list at local store 0x{:x}: its address must be a multiple of 8",
                           static_cast<u32>(address)));
  }
}

}  // namespace

void check_transfer(u32 local, u64 address, u32 size) {
  if (size == 0) return;
  if (size > max_dma_size || (size % 16 != 0 && (size > 8 || !std::has_single_bit(size)))) {
    throw Trap(fmt::format(
        "DMA of {} bytes: the size must be 1, 2, 4, 8 or a multiple of 16 up to 16384", size));
  }
  const u32 alignment = std::min(size, 16U);
  if ((address & (alignment - 1)) != 0 || (address ^ local) % 16 != 0) {
    throw Trap(
        fmt::format("DMA of {} between local store 0x{:x} and 0x{:x}: both addresses "
                    "must be multiples of {} with equal low four bits",
                    plural(size, "byte"), local, address, alignment));
  }
}

void Command::decode(bool from_proxy) {
  opcode &= 0xFFFF;  // the class IDs above it only tune the bus
  local %= local_store_size;
  const Queues queues = decode_opcode(*this);
  if (queues == neither) throw Trap(fmt::format("0x{:x} is not an MFC command", opcode));
  if ((queues & (from_proxy ? proxy_queue : spu_queue)) == 0) {
    throw Trap(fmt::format("MFC command 0x{:x} is only for {}", opcode,
                           from_proxy ? "the SPU's own queue" : "the proxy queue"));
  }
  if (tag > 31) throw Trap(fmt::format("DMA tag {} is outside 0..31", tag));
  if ((opcode & ~order_bits) == MFC_SNDSIG && size != 4)
    throw Trap(fmt::format("sndsig moves 4 bytes, not {}", size));
  if (is_list) return check_list(address, size);
  if (kind == Kind::zero) local = address % 16;
  if (kind != Kind::nothing && kind != Kind::put_line) check_transfer(local, address, size);
}

std::string Command::describe() const {
  const std::string_view name = kind == Kind::get ? "get" : kind == Kind::zero ? "sdcrz" : "put";
  if (is_list) return fmt::format("{} by list with tag {}", name, tag);
  return fmt::format("{} of {} with tag {}", name,
                     plural(kind == Kind::put_line ? 128 : size, "byte"), tag);
}

}  // namespace synth::machine

#include "machine/mfc.hpp"

#include <fmt/core.h>

#include <utility>

namespace synth::machine {
namespace {

/// A slice full of DMA must end in time too.
constexpr u64 bytes_per_instruction = 16;
constexpr u64 line_mask = ~(Memory::line_size - 1);

}  // namespace

bool Mfc::would_spin(u32 opcode) {
  if (opcode != spu::MFC_GETLLAR || !spu_.reservation.is_meeting_at(address() & line_mask))
    return false;
  look_at_reservation();
  return spu_.reservation.is_held();
}

void Mfc::enqueue(u32 opcode, u64 pc) {
  opcode &= 0xFFFF;
  if (transfer_at_once(opcode)) return;
  fence();
  if (is_atomic_command(opcode)) return run_atomic(opcode, pc);
  queue_.push({opcode,
               parameter(spu::MFC_LSA),
               address(),
               parameter(spu::MFC_Size),
               parameter(spu::MFC_TagID),
               {&spu_, pc}});
  settle();
}

bool Mfc::transfer_at_once(u32 opcode) {
  const u32 direction = opcode & ~spu::MFC_FENCE;
  const bool puts = direction == spu::MFC_PUT;
  const u32 local = parameter(spu::MFC_LSA);
  const u32 size = parameter(spu::MFC_Size);
  const Window& window = spu_.memory.window(address(), puts);
  const u64 offset = address() - window.begin;
  if (spu_.state[slot::mfc_is_quiet] == 0 || (!puts && direction != spu::MFC_GET) ||
      parameter(spu::MFC_TagID) > 31 || (local | size | offset) % 16 != 0 ||
      size <= Memory::line_size || size > spu::max_dma_size ||
      u64{local} + size > spu::local_store_size || offset / 16 + size / 16 > window.count[4])
    return false;
  const Cursor remote{window.host, offset, static_cast<unsigned>(window.flip[0])};
  if (puts && Reservation::may_be_near(Span::of(remote, size))) return false;
  spu_.state[slot::budget] -= size / bytes_per_instruction;
  const Cursor own = local_store_.at(local);
  const u64 array_size = 16 * window.count[4];
  const u64 array_bit = u64{1} << (address() >> Memory::region_shift) % 64;
  if (puts) {
    fence();
    // What a get has read is in the caches already.
    is_streaming_ = array_size > Memory::largest_cached && (arrays_read_ & array_bit) == 0;
    is_streaming_ ? stream(remote, own, size) : copy_apart(remote, own, size, false);
  } else {
    copy_apart(own, remote, size, array_size > Memory::largest_near);
    local_store_.note_write(local, size);
    arrays_read_ |= array_bit;
  }
  return true;
}

void Mfc::run_atomic(u32 opcode, u64 pc) {
  constexpr u32 put_failed = 1, put_unconditionally = 2, got_line = 4;
  constexpr unsigned size = Memory::line_size;
  const u64 local = parameter(spu::MFC_LSA) % spu::local_store_size & line_mask;
  const u64 line = address() & line_mask;
  Reservation& reservation = spu_.reservation;
  if (spu_.checker != nullptr)
    spu_.checker->access(spu_, pc, local, size, opcode == spu::MFC_GETLLAR);
  if (opcode == spu::MFC_GETLLAR) {
    look_at_reservation();
    // An SPU that reads again what has not changed is waiting for a peer.
    if (reservation.is_held_at(line)) spu_.hurry();
    reservation.load(spu_.memory, line, local_store_.at(local), size);
    local_store_.note_write(local, size);
    atomic_status_ = got_line;
    return;
  }
  const bool conditional = opcode == spu::MFC_PUTLLC;
  const auto [stored, ended_a_wait] =
      conditional ? reservation.store_conditional(spu_.memory, line, local_store_.at(local), size)
                  : reservation.store_line(spu_.memory, line, local_store_.at(local));
  if (!stored) look_at_reservation();
  if (ended_a_wait) spu_.alert_peers();
  atomic_status_ = !conditional ? put_unconditionally : stored ? 0 : put_failed;
}

void Mfc::look_at_reservation() {
  if (spu_.reservation.take_loss()) ports_.raise(spu::EVENT_RESERVATION_LOST);
}

void Mfc::settle() {
  const CommandQueue::Effects effects = std::exchange(queue_.effects, {});
  spu_.state[slot::budget] -= effects.bytes / bytes_per_instruction;
  if (effects.alerts_peers) spu_.alert_peers();
  if (effects.stalled_tags != 0 && stall_status_ == 0) ports_.raise(spu::EVENT_LIST_STALL);
  stall_status_ |= effects.stalled_tags;
  if (std::exchange(was_full_, queue_.room() == 0) && !was_full_)
    ports_.raise(spu::EVENT_QUEUE_SPACE);
  const u32 idle = tag_mask() & ~queue_.busy_tags();
  if (request_ == spu::MFC_TAG_UPDATE_IMMEDIATE ||
      (request_ == spu::MFC_TAG_UPDATE_ANY && idle != 0) ||
      (request_ == spu::MFC_TAG_UPDATE_ALL && idle == tag_mask())) {
    request_.reset();
    spu_.state[slot::tag_status] = idle + slot::full;
    tag_status_bound_ = queue_.next_number();
    ports_.raise(spu::EVENT_TAG_STATUS);
  }
  const bool is_quiet = queue_.empty() && !queue_.is_lazy() && !request_ &&
                        (ports_.event_mask() & spu::EVENT_TAG_STATUS) == 0;
  spu_.state[slot::mfc_is_quiet] = is_quiet ? 1 : 0;
}

bool Mfc::step() {
  if (queue_.empty() || spu_.is_timed || !queue_.step()) return false;
  settle();
  return true;
}

void Mfc::resume_lists(u32 tag) {
  if (tag > 31) {
    throw Trap(
        fmt::format("a list stall is acknowledged with its tag, from 0 to 31, not 0x{:x}", tag));
  }
  queue_.resume_lists(tag);
  settle();
}

void Mfc::finish() {
  if (spu_.checker != nullptr) spu_.checker->check_stop(&queue_);
  while (queue_.step()) settle();
}

void Mfc::reset() {
  queue_.clear();
  spu_.reservation.reset();
  request_ = atomic_status_ = std::nullopt;
  spu_.state[slot::tag_status] = stall_status_ = 0;
  settle();
}

void Mfc::set_tag_mask(u32 mask) {
  spu_.state[slot::tag_mask] = mask;
  settle();
}

void Mfc::request_tag_status(u32 update) {
  if (update > spu::MFC_TAG_UPDATE_ALL) {
    throw Trap(fmt::format("tag update request {} is not 0, 1 or 2", update));
  }
  request_ = update;
  spu_.state[slot::tag_status] = 0;
  settle();
  if (update == spu::MFC_TAG_UPDATE_IMMEDIATE) step();  // or polling would never end
}

u32 Mfc::take_tag_status() {
  const auto tags = static_cast<u32>(std::exchange(spu_.state[slot::tag_status], 0));
  if (spu_.checker != nullptr) spu_.checker->complete(&queue_, tags, tag_status_bound_);
  return tags;
}

u32 Mfc::take_stall_status() {
  queue_.confirm_stalls(stall_status_);
  return std::exchange(stall_status_, 0);
}

u32 Mfc::take_atomic_status() { return std::exchange(atomic_status_, std::nullopt).value_or(0); }

}  // namespace synth::machine

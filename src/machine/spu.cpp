#include "machine/spu.hpp"

#include <fmt/core.h>

#include <utility>

#include "isa/table.hpp"

namespace synth::machine {
namespace {

using namespace spu;

[[noreturn]] void refuse(int channel, std::string_view action) {
  throw Trap(fmt::format("channel {} cannot be {}{}", isa::channel_name(channel), action,
                         direction_of(channel) == Direction::none ? ": it is unassigned" : ""),
             Trap::Cause::channel);
}

}  // namespace

Spu::Spu(Memory& memory)
    : Core(Isa::spu, memory),
      local_store(0, local_store_size, 0, 3),
      problem_state(*this, local_store, ports),
      mfc_(*this, local_store, ports) {
  state[slot::local_store] = reinterpret_cast<u64>(local_store.data());
  state[slot::spu_object] = reinterpret_cast<u64>(this);
  memory.attach(local_store, problem_state);
}

void Spu::reset_program(u64 text_size) {
  local_store.reset_text(text_size);
  state[slot::text_end] = local_store.text_end();
  state[slot::interrupts_enabled] = 0;
  state.fpscr = {};
  mfc_.reset();
}

u32 Spu::count(int channel) const {
  switch (channel) {
    case SPU_RdEventStat: return ports.has_event() ? 1 : 0;
    case SPU_RdSigNotify1:
    case SPU_RdSigNotify2: return ports.signal(channel - SPU_RdSigNotify1) ? 1 : 0;
    case MFC_Cmd: return mfc_.queue().room();
    case MFC_RdTagStat: return mfc_.has_tag_status() ? 1 : 0;
    case MFC_RdListStallStat: return mfc_.has_stall_status() ? 1 : 0;
    case MFC_RdAtomicStat: return mfc_.has_atomic_status() ? 1 : 0;
    case SPU_WrOutMbox: return ports.room(Mailbox::out);
    case SPU_RdInMbox: return ports.count(Mailbox::in);
    case SPU_WrOutIntrMbox: return ports.room(Mailbox::interrupt);
    default: return direction_of(channel) != Direction::none ? 1 : 0;
  }
}

u32 Spu::poll_channel(int channel) {
  const u32 entries = count(channel);
  if (entries == 0 || channel == MFC_Cmd) mfc_.step();  // or polling would never end
  if (entries == 0) hurry();
  return entries;
}

void Spu::block(int channel) {
  blocked_on_ = channel;
  is_at_meeting_ = channel == MFC_Cmd && mfc_.queue().room() != 0;
  status = Status::blocked;
  reservation.set_awaited(waits_at_meeting() || (awaited_events() & EVENT_RESERVATION_LOST) != 0);
}

std::optional<u32> Spu::use_channel(ChannelUse use, int channel, u32 value, u64 pc) {
  if (channel != MFC_Cmd) mfc_.fence();
  if (channel == SPU_RdEventStat) collect_events();
  const bool reads = use == ChannelUse::read;
  if (use == ChannelUse::count) {
    value = poll_channel(channel);
  } else {
    if (direction_of(channel) != (reads ? Direction::read : Direction::write))
      refuse(channel, reads ? "read" : "written");
    while (count(channel) == 0 || (channel == MFC_Cmd && mfc_.would_spin(value))) {
      if (mfc_.step()) continue;
      block(channel);
      return std::nullopt;
    }
    reads ? static_cast<void>(value = read_channel(channel)) : write_channel(channel, value, pc);
  }
  if (interrupt_is_due()) yield();
  return value;
}

u32 Spu::read_channel(int channel) {
  switch (channel) {
    case SPU_RdEventStat: return ports.take_events();
    case SPU_RdSigNotify1:
    case SPU_RdSigNotify2: return ports.take_signal(channel - SPU_RdSigNotify1);
    case SPU_RdDec: return decrementer_.read();
    case SPU_RdEventMask: return ports.event_mask();
    case MFC_RdTagMask: return mfc_.tag_mask();
    case SPU_RdMachStat: return state[slot::interrupts_enabled];
    case MFC_RdTagStat: return mfc_.take_tag_status();
    case MFC_RdListStallStat: return mfc_.take_stall_status();
    case MFC_RdAtomicStat: return mfc_.take_atomic_status();
    default:
      // The host may be waiting for room.
      if (ports.room(Mailbox::in) == 0) hurry();
      return ports.pop(Mailbox::in).value_or(0);
  }
}

void Spu::write_channel(int channel, u32 value, u64 pc) {
  switch (channel) {
    case SPU_WrEventMask:
      collect_events();
      ports.set_event_mask(value);
      mfc_.settle();
      break;
    case SPU_WrEventAck:
      collect_events();
      ports.acknowledge(value);
      if ((value & ~ports.event_mask() & EVENT_DECREMENTER) != 0) decrementer_.stop();
      break;
    case SPU_WrDec:
      collect_events();
      decrementer_.start(value);
      break;
    case MFC_WrMSSyncReq: ports.raise(EVENT_MULTISOURCE_SYNC); break;
    case MFC_Cmd: mfc_.enqueue(value, pc); break;
    case MFC_WrTagMask: mfc_.set_tag_mask(value); break;
    case MFC_WrTagUpdate: mfc_.request_tag_status(value); break;
    case MFC_WrListStallAck: mfc_.resume_lists(value); break;
    default:
      ports.push(channel == SPU_WrOutMbox ? Mailbox::out : Mailbox::interrupt, value);
      alert_peers();
  }
}

void Spu::stop(u32 code) {
  if (code != c99_callback && code != posix_callback) mfc_.finish();
  stop_code = code;
  status = Status::stopped;
}

void Spu::collect_events() {
  if (std::exchange(state[slot::tag_event], 0) != 0) ports.raise(EVENT_TAG_STATUS);
  if (decrementer_.take_wrap()) ports.raise(EVENT_DECREMENTER);
  mfc_.look_at_reservation();
}

void Spu::begin_slice() {
  problem_state.publish(ProblemState::running);
  reservation.set_awaited(false);
  if (state[slot::interrupts_enabled] != 0) collect_events();
  // A program may wait for its DMA without touching a channel.
  if (random == nullptr || (*random)() % 4 == 0) mfc_.step();
}

void Spu::take_interrupt() {
  constexpr s64 longest_delay = 4096;  // in instructions
  state[slot::budget] = std::min(static_cast<s64>(state[slot::budget]), longest_delay);
  if (!ports.has_event()) return;
  state[slot::srr0] = state.pc;
  state[slot::interrupts_enabled] = 0;
  state.pc = 0;
}

void Spu::publish_status() {
  mfc_.fence();
  problem_state.publish(status == Status::stopped   ? ProblemState::stopped | stop_code << 16
                        : status == Status::blocked ? ProblemState::running | ProblemState::waiting
                                                    : ProblemState::running);
}

void Spu::end(Trap::Cause cause) {
  mfc_.fence();
  status = Status::idle;
  problem_state.publish(static_cast<u32>(cause));
}

void Spu::halt() {
  problem_state.obey_start();
  Core::halt();
}

u32 Spu::awaited_events() const {
  const bool listens = blocked_on_ == SPU_RdEventStat || state[slot::interrupts_enabled] != 0;
  u32 events = listens ? ports.event_mask() : 0;
  if (!decrementer_.wraps_at()) events &= ~EVENT_DECREMENTER;
  if (!reservation.is_held()) events &= ~EVENT_RESERVATION_LOST;
  return events;
}

bool Spu::can_proceed() {
  if (awaited_events() != 0 || waits_at_meeting()) collect_events();
  return interrupt_is_due() ||
         (waits_at_meeting() ? !reservation.is_held() : count(blocked_on_) != 0);
}

Hope Spu::hope() const {
  constexpr u32 from_host =
      EVENT_IN_MBOX | EVENT_OUT_MBOX | EVENT_OUT_INTR_MBOX | EVENT_SIGNAL_1 | EVENT_SIGNAL_2;
  const u32 events = awaited_events();
  if ((events & EVENT_DECREMENTER) != 0) return Hope::time;
  if ((events & EVENT_RESERVATION_LOST) != 0) return Hope::memory;
  const bool on_port = blocked_on_ >= SPU_WrOutMbox || blocked_on_ == SPU_RdSigNotify1 ||
                       blocked_on_ == SPU_RdSigNotify2;
  return on_port || (events & from_host) != 0 ? Hope::host : Hope::none;
}

std::optional<u64> Spu::alarm() const {
  constexpr Ticks poll_interval = std::chrono::milliseconds(1);  // for a plain store to the line
  const u32 events = awaited_events();
  const u64 wrap =
      (events & EVENT_DECREMENTER) != 0 ? decrementer_.wraps_at().value_or(never) : never;
  if ((events & EVENT_RESERVATION_LOST) != 0)
    return std::min(wrap, time_base() + poll_interval.count());
  return wrap != never ? std::optional(wrap) : std::nullopt;
}

std::string Spu::awaited() const {
  if (waits_at_meeting()) return "for the other workers";
  const u32 stalled = mfc_.queue().stalled_tags();
  const std::string lists = fmt::format(
      "the lists with tag mask 0x{:x} are stalled until they are acknowledged", stalled);
  std::string reason;
  switch (blocked_on_) {
    case SPU_RdEventStat:
      reason = fmt::format("the event mask is 0x{:x}", ports.event_mask());
      break;
    case MFC_Cmd: reason = "the queue is full, and " + lists; break;
    case MFC_RdTagStat:
      reason = !mfc_.has_request()    ? "no tag update has been requested"
               : mfc_.tag_mask() == 0 ? "the tag mask is empty"
                                      : lists;
      break;
    case MFC_RdListStallStat: reason = "no further list will stall"; break;
    case MFC_RdAtomicStat: reason = "no atomic command has been sent"; break;
    case SPU_WrOutMbox:
    case SPU_WrOutIntrMbox: reason = "the mailbox is full"; break;
    case SPU_RdInMbox: reason = "the mailbox is empty"; break;
    default: reason = "no signal has come";
  }
  return fmt::format("on channel {}: {}", isa::channel_name(blocked_on_), reason);
}

}  // namespace synth::machine

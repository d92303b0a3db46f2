#include "machine/problem_state.hpp"

#include <fmt/core.h>

#include <utility>

namespace synth::machine {
namespace {

using namespace spu;

[[noreturn]] void refuse(u32 offset, std::string_view action) {
  throw Trap(
      fmt::format("the problem state has no register to {} at offset 0x{:x}", action, offset));
}

}  // namespace

u32 ProblemState::read(u32 offset) {
  switch (offset) {
    case PS_MULTISOURCE_SYNC: return 0;  // transfers from others are never under way
    case PS_OUT_MBOX: return ports_.pop(Mailbox::out).value_or(0);
    case PS_MBOX_STATUS:
      return ports_.count(Mailbox::out) | ports_.room(Mailbox::in) << 8 |
             ports_.count(Mailbox::interrupt) << 16;
    case PS_SIGNAL_1: return ports_.signal(0).value_or(0);
    case PS_SIGNAL_2: return ports_.signal(1).value_or(0);
    case PS_STATUS: return status_;
    case PS_RUN_CONTROL: return status_ & running;
    case PS_NEXT_PC: {
      const std::lock_guard lock(control_mutex_);
      return next_pc_;
    }
    default: break;
  }
  if (offset >= PS_OUT_MBOX) refuse(offset, "read");
  const std::lock_guard lock(proxy_mutex_);
  switch (offset) {
    case PS_MFC_COMMAND: return enqueue();
    case PS_MFC_QUEUE_STATUS: {
      const u32 status = (proxy_.empty() ? 0x8000'0000 : 0) | proxy_.room();
      if (proxy_.empty() && spu_.checker != nullptr) proxy_.clear();
      proxy_.step();  // or polling would never end
      return status;
    }
    case PS_QUERY_TYPE: return query_type_;
    case PS_QUERY_MASK: return query_mask_;
    case PS_TAG_STATUS: return query_tags();
    default: refuse(offset, "read");
  }
}

void ProblemState::write(u32 offset, u32 value) {
  switch (offset) {
    case PS_MULTISOURCE_SYNC: return;
    case PS_IN_MBOX: ports_.push(Mailbox::in, value, true); return;
    case PS_SIGNAL_1: return ports_.write_signal(0, value);
    case PS_SIGNAL_2: return ports_.write_signal(1, value);
    case PS_RUN_CONTROL: return control((value & 1) != 0);
    case PS_NEXT_PC: {
      const std::lock_guard lock(control_mutex_);
      if ((status_ & running) == 0) next_pc_ = value & (spu_pc_mask | 1);
      return;
    }
    default: break;
  }
  if (offset >= PS_OUT_MBOX) refuse(offset, "write");
  const std::lock_guard lock(proxy_mutex_);
  switch (offset) {
    case PS_MFC_LSA: next_.local = value; break;
    case PS_MFC_EAH: next_.address = u64{value} << 32 | static_cast<u32>(next_.address); break;
    case PS_MFC_EAL: next_.address = (next_.address >> 32) << 32 | value; break;
    case PS_MFC_SIZE_TAG:
      next_.size = value >> 16;
      next_.tag = value & 0xFFFF;
      break;
    case PS_MFC_COMMAND:
      next_.opcode = value;
      has_opcode_ = true;
      break;
    case PS_QUERY_TYPE: query_type_ = value & 3; break;
    case PS_QUERY_MASK: query_mask_ = value; break;
    default: refuse(offset, "write");
  }
}

u32 ProblemState::enqueue() {
  constexpr u32 accepted = 0, sequence_error = 1, queue_full = 2;
  if (!std::exchange(has_opcode_, false)) return sequence_error;
  if (proxy_.room() == 0) {
    proxy_.step();
    return queue_full;
  }
  proxy_.push(next_);
  if (std::exchange(proxy_.effects, {}).starts_spu) control(true);
  return accepted;
}

u32 ProblemState::query_tags() {
  const u32 idle = query_mask_ & ~proxy_.busy_tags();
  if (query_type_ == MFC_TAG_UPDATE_ALL ? idle == query_mask_ : idle != 0) query_type_ = 0;
  if (spu_.checker != nullptr) spu_.checker->complete(&proxy_, idle, proxy_.next_number());
  proxy_.step();
  return idle;
}

void ProblemState::control(bool run) {
  const std::lock_guard lock(control_mutex_);
  const bool runs = (status_ & running) != 0;
  stops_ = !run && runs;
  if (!run || runs) return;
  starts_ = true;
  status_ = running;  // at once, so that the writer does not take the last stop for the next
}

void ProblemState::publish(u32 status) {
  if (status == status_ && (status & running) != 0) return;
  const std::lock_guard lock(control_mutex_);
  if ((status & running) == 0) {
    next_pc_ = static_cast<u32>(spu_.state.pc | spu_.state[slot::interrupts_enabled]);
    starts_ = stops_ = false;
  }
  status_ = status;
}

void ProblemState::obey_start() {
  if (starts_) {
    const std::lock_guard lock(control_mutex_);
    starts_ = false;
    spu_.state.pc = next_pc_ & spu_pc_mask;
    spu_.state[slot::interrupts_enabled] = next_pc_ & 1;
    spu_.status = Status::running;
  }
}

}  // namespace synth::machine

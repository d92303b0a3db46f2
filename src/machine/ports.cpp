#include "machine/ports.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "synth/isa/spu.hpp"
#include "synth/support/error.hpp"

namespace synth::machine {
namespace {

constexpr auto release = std::memory_order_release;

}  // namespace

int signal_index(int number) {
  if (number != 1 && number != 2)
    throw ValueError(fmt::format("the signal registers are 1 and 2, not {}", number));
  return number - 1;
}

void Ports::latch(u32 events) {
  pending_.store(pending_ | events, release);
  if ((events & mask_) != 0) has_event_.store(true, release);
}

bool Ports::push(Mailbox box, u32 value, bool overwrite) {
  const std::lock_guard lock(mutex_);
  auto& [values, count] = boxes_[static_cast<int>(box)];
  const unsigned before = count;
  if (before == depth(box)) {
    if (overwrite) values[before - 1] = value;
    return false;
  }
  values[before] = value;
  count.store(before + 1, release);
  if (box == Mailbox::in && before == 0) latch(spu::EVENT_IN_MBOX);
  return true;
}

std::optional<u32> Ports::pop(Mailbox box) {
  if (count(box) == 0) return std::nullopt;
  const std::lock_guard lock(mutex_);
  auto& [values, count] = boxes_[static_cast<int>(box)];
  if (count == 0) return std::nullopt;
  const u32 value = values.front();
  std::shift_left(values.begin(), values.end(), 1);
  count.store(count - 1, release);
  if (box != Mailbox::in)
    latch(box == Mailbox::out ? spu::EVENT_OUT_MBOX : spu::EVENT_OUT_INTR_MBOX);
  return value;
}

unsigned Ports::count(Mailbox box) const { return boxes_[static_cast<int>(box)].count; }

void Ports::write_signal(int index, u32 value) {
  const std::lock_guard lock(mutex_);
  std::optional<u32>& signal = signals_[index];
  if (!signal) latch(index == 0 ? spu::EVENT_SIGNAL_1 : spu::EVENT_SIGNAL_2);
  signal = value | (or_mode_[index] ? signal.value_or(0) : 0);
}

std::optional<u32> Ports::signal(int index) const {
  const std::lock_guard lock(mutex_);
  return signals_[index];
}

u32 Ports::take_signal(int index) {
  const std::lock_guard lock(mutex_);
  return std::exchange(signals_[index], std::nullopt).value_or(0);
}

void Ports::raise(u32 events) {
  // A program that ignores events raises the same one for every transfer.
  if ((pending_ & ~mask_ & events) == events) return;
  const std::lock_guard lock(mutex_);
  latch(events);
}

void Ports::set_event_mask(u32 mask) {
  const std::lock_guard lock(mutex_);
  mask_ = mask;
  latch(pending_);
}

void Ports::acknowledge(u32 events) {
  const std::lock_guard lock(mutex_);
  pending_.store(pending_ & ~events, release);
  latch(pending_);
}

u32 Ports::take_events() {
  const std::lock_guard lock(mutex_);
  has_event_.store(false, release);
  return pending_ & mask_;
}

}  // namespace synth::machine

#include "machine/command_queue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace synth::machine {
namespace {

using Kind = Command::Kind;

constexpr u32 wrap(u64 local) { return local % spu::local_store_size; }

}  // namespace

u32 CommandQueue::busy_tags() const {
  u32 tags = 0;
  for (const Entry& entry : entries_) tags |= 1U << entry.command.tag;
  return tags;
}

u32 CommandQueue::stalled_tags() const {
  u32 tags = 0;
  for (const Entry& entry : entries_) tags |= entry.stalled ? 1U << entry.command.tag : 0;
  return tags;
}

void CommandQueue::push(Command command) {
  command.decode(is_proxy_);
  // Those registers could lead back to this queue.
  if (is_proxy_ && Memory::is_problem_state(command.address) &&
      command.address % spu::spu_spacing < spu::local_store_size + spu::PS_OUT_MBOX)
    throw Trap("a proxy command cannot reach the registers of a proxy queue");
  command.number = next_number_++;
  if (command.holds_all_tags) bound_for_all_ = command.number;
  if (command.holds_tag) bounds_by_tag_[command.tag] = command.number;
  command.bound_for_all = bound_for_all_;
  command.bound_for_tag = command.waits_for_tag
                              ? command.number
                              : std::max(bounds_by_tag_[command.tag], bound_for_all_);
  Entry entry{command};
  if (empty() && !is_lazy()) move(entry);
  if (entry.moved) return;
  entries_.push_back(entry);
  advance();
}

void CommandQueue::resume_lists(u32 tag) {
  for (Entry& entry : entries_) entry.stalled &= entry.command.tag != tag;
  advance();
}

void CommandQueue::confirm_stalls(u32 tags) {
  for (const Entry& entry : entries_) {
    if (spu_.checker != nullptr && entry.stalled && ((tags >> entry.command.tag) & 1) != 0)
      spu_.checker->complete_one(this, entry.command);
  }
}

void CommandQueue::clear() {
  entries_.clear();
  if (spu_.checker != nullptr) spu_.checker->complete(this, ~0U, next_number_);
}

bool CommandQueue::is_free_to_go(const Entry& entry, bool moved_is_enough) const {
  return !entry.stalled && std::none_of(entries_.data(), &entry, [&](const Entry& earlier) {
    return entry.command.follows(earlier.command) && !(moved_is_enough && earlier.moved);
  });
}

void CommandQueue::advance() {
  // Nothing would drive a proxy command on while its sender waits for something else.
  if (spu_.checker != nullptr || is_proxy_) {
    for (Entry& entry : entries_) {
      if (!entry.moved && is_free_to_go(entry, true)) move(entry);
    }
  }
  while ((!is_lazy() || (spu_.random != nullptr && (*spu_.random)() % 4 == 0)) && step()) {
  }
}

bool CommandQueue::step() {
  const std::size_t first =
      spu_.random != nullptr && !empty() ? (*spu_.random)() % entries_.size() : 0;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const auto entry = entries_.begin() + static_cast<s64>((first + i) % entries_.size());
    if (!is_free_to_go(*entry, false)) continue;
    if (!entry->moved) move(*entry);
    if (entry->moved) entries_.erase(entry);
    return true;
  }
  return false;
}

std::vector<CommandQueue::Plan> CommandQueue::take_plans() {
  std::vector<Plan> plans;
  for (Entry& entry : entries_) {
    if (!is_free_to_go(entry, false) || std::exchange(entry.planned, true)) continue;
    Command rest = entry.command;
    Plan& plan = plans.emplace_back(Plan{rest.number, rest.kind == Kind::get, rest.is_list, {}});
    if (!rest.is_list && rest.kind != Kind::nothing)
      plan.ranges.emplace_back(rest.address,
                               rest.kind == Kind::put_line ? Memory::line_size : rest.size);
    while (rest.is_list && rest.size != 0) {
      const ListElement element = pop_element(rest);
      plan.ranges.emplace_back(element.address, element.size);
      if (element.stalls) break;
    }
  }
  return plans;
}

void CommandQueue::complete(u64 number) {
  const auto entry =
      std::ranges::find(entries_, number, [](const Entry& each) { return each.command.number; });
  entry->planned = false;
  move(*entry);
  if (entry->moved) entries_.erase(entry);
}

void CommandQueue::drop_plans() {
  for (Entry& entry : entries_) entry.planned = false;
}

void CommandQueue::move(Entry& entry) {
  Command& command = entry.command;
  entry.moved = true;  // a command that faults is not tried again
  try {
    if (command.is_list) {
      entry.stalled = move_list(command);
      entry.moved = !entry.stalled;
    } else if (command.kind == Kind::put_line) {
      constexpr u32 line = Memory::line_size;
      transfer(command.kind, command.local / line * line, command.address / line * line, line);
    } else if (command.kind != Kind::nothing) {
      transfer(command.kind, command.local, command.address, command.size);
    }
    if (spu_.checker != nullptr)
      spu_.checker->begin(spu_, this, command, std::exchange(footprint_, {}));
  } catch (Trap& trap) {
    footprint_ = {};
    trap.issuer = command.site;
    throw;
  }
  if (entry.stalled) effects.stalled_tags |= 1U << command.tag;
  if (!command.starts_spu) return;
  effects.starts_spu = true;
  if (spu_.checker != nullptr) spu_.checker->complete_one(this, command);
}

CommandQueue::ListElement CommandQueue::pop_element(Command& list) const {
  constexpr u64 low_word = 0xFFFF'FFFF;
  const u32 place = wrap(list.address);
  const u32 flags = local_store_.word(place);
  const u64 high = list.address & ~low_word;
  list.address = high | wrap(place + 8);
  list.size -= 8;
  return {place, high | local_store_.word(place + 4), flags & 0x7FFF,
          (flags & spu::MFC_STALL_AND_NOTIFY) != 0 && list.size != 0};
}

bool CommandQueue::move_list(Command& list) {
  while (list.size != 0) {
    const auto [place, address, size, stalls] = pop_element(list);
    if (spu_.checker != nullptr) footprint_.reads.add(Span::of(local_store_.at(place), 8));
    const u32 local = size < 16 ? (list.local & ~15U) | (address & 15) : list.local;
    try {
      check_transfer(local, address, size);
      transfer(list.kind, local, address, size);
    } catch (const Trap& trap) {
      throw Trap(fmt::format("{}, in the list element at 0x{:x}", trap.what(), place));
    }
    list.local = wrap((list.local & ~15U) + ((size + 15) & ~15U));
    if (stalls) return true;
  }
  return false;
}

void CommandQueue::transfer(Kind kind, u32 local, u64 address, u32 size) {
  static constexpr std::array<std::byte, spu::max_dma_size> zeros{};
  constexpr u64 least_work = 256;  // as bytes, for a list of small elements
  effects.bytes += std::max<u64>(size, least_work);
  Memory& memory = spu_.memory;
  const bool is_register = Memory::is_problem_state(address);
  effects.alerts_peers |= is_register;
  // Local addresses wrap.
  for (u32 part = 0; size != 0; size -= part, address += part, local = 0) {
    part = std::min(size, spu::local_store_size - local);
    const Cursor own = kind == Kind::zero ? Cursor{const_cast<std::byte*>(zeros.data()), 0, 0}
                                          : local_store_.at(local);
    if (kind == Kind::get) {
      Reservation::get(memory, address, own, part);
      local_store_.note_write(local, part);
    } else if (kind == Kind::put_line) {
      effects.alerts_peers |= spu_.reservation.store_line(memory, address, own).ended_a_wait;
    } else {
      effects.alerts_peers |= Reservation::put(memory, address, own, part);
    }
    if (spu_.checker == nullptr) continue;
    (kind == Kind::get ? footprint_.writes : footprint_.reads).add(Span::of(own, part));
    if (is_register) continue;
    (kind == Kind::get ? footprint_.reads : footprint_.writes)
        .add(memory.place_to_read(address, part, Memory::Access::dma).span());
  }
}

}  // namespace synth::machine

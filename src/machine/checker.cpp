#include "machine/checker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "isa/table.hpp"
#include "machine/core.hpp"

namespace synth::machine {
namespace {

using Kind = Command::Kind;

/// A program that never waits has ever more. The hardware has long finished the oldest.
constexpr std::size_t most_running = 256;
/// Looking through this many of them is slow work for a core.
constexpr std::size_t slow_search = 16;

[[noreturn]] void report(const std::string& rule, const Command& rival) {
  Trap trap(rule);
  trap.rival = rival.site;
  throw Trap(trap);
}

bool is_put(const Command& command) {
  return command.kind != Kind::get && command.kind != Kind::nothing;
}

/// Whether the address of a store comes from register 1.
bool stores_to_stack(Core& core, u64 pc) {
  const u32 word = core.code().word(pc);
  const isa::Row* row = isa::decode(core.isa, word);
  if (row == nullptr) return false;  // the store has overwritten itself
  const auto operands = row->extract(word);
  for (std::size_t i = 1; i < row->arity; ++i) {
    if (isa::is_register(row->fields[i]->kind) && operands[i] == 1) return true;
  }
  return false;
}

/// False once the program has moved its stack, or has taken the register for something else.
bool keeps_its_stack(const Core& core, u64 address) {
  if (core.isa == Isa::ppc) {
    const u64 pointer = core.state[slot::gpr(1)];
    return pointer >= core.stack_floor && pointer - address < core.memory.low().size();
  }
  // The second word of an SPU's stack pointer is the room that is left.
  const V128 pointer = core.state[slot::spu(1)];
  return pointer.words[0] - pointer.words[1] == core.stack_floor;
}

}  // namespace

void SpanSet::sort() {
  std::ranges::sort(spans_, {}, &Span::begin);
  std::vector<Span> apart;
  for (const Span span : spans_) {
    if (apart.empty() || apart.back().end <= span.begin) {
      apart.push_back(span);
    } else {
      apart.back().end = std::max(apart.back().end, span.end);
    }
  }
  spans_ = std::move(apart);
}

bool SpanSet::overlaps(Span span, u64 margin) const {
  for (auto own = std::ranges::upper_bound(spans_, span.begin, {}, &Span::end);
       own != spans_.end() && own->begin < span.end; ++own) {
    if (span.overlaps({own->begin + margin, own->end - margin})) return true;
  }
  return false;
}

/// It is usual to get whole quadwords, and to ignore what a neighbour writes at their ends.
bool Checker::Transfer::collides(Span span, bool write) const {
  const bool at_edge =
      command.kind == Kind::get && !command.is_list && command.size >= 16 && span.size() < 16;
  return footprint.writes.overlaps(span) ||
         (write && footprint.reads.overlaps(span, at_edge ? 16 : 0));
}

void Checker::access(Core& core, u64 pc, u64 address, u64 size, bool write) {
  if (write && address < core.stack_floor && keeps_its_stack(core, address) &&
      stores_to_stack(core, pc)) {
    throw Trap(fmt::format("the stack has grown to 0x{:x}, and runs into the data below 0x{:x}",
                           address, core.stack_floor));
  }
  const bool on_spu = core.isa == Isa::spu;
  if (on_spu ? running_.empty() : Memory::is_problem_state(address)) return;
  core.note_slow_work(running_.size() / slow_search);
  const Span span = on_spu ? Span::of(core.code().at(address), size)
                           : core.memory.place_to_read(address, size, Memory::Access::dma).span();
  for (const Transfer& transfer : running_) {
    const bool is_own = transfer.command.site.core == &core;
    if ((transfer.is_public && !is_own) || !transfer.collides(span, write)) continue;
    report(fmt::format("{} at 0x{:x} races with a {}: {}", write ? "a write" : "a read", address,
                       transfer.command.describe(),
                       is_own ? "wait for the tag first"
                              : "its sender must wait for the tag, or fence the signal behind it"),
           transfer.command);
  }
  if (write && !on_spu && core.reservation.end_others(span)) core.alert_peers();
}

void Checker::begin(Core& spu, const CommandQueue* queue, const Command& command,
                    Footprint footprint) {
  spu.note_slow_work(running_.size() / slow_search);
  footprint.reads.sort();
  footprint.writes.sort();
  const bool is_flag = !command.is_list && command.size <= 16 && is_put(command);
  for (Transfer& earlier : running_) {
    const bool is_own = earlier.queue == queue;
    const bool ordered =
        is_own && (command.follows(earlier.command) || command.number == earlier.command.number);
    earlier.is_public |= ordered && is_put(command) && command.number != earlier.command.number;
    if (is_own ? ordered : earlier.is_public) continue;
    // Another SPU may be polling the flag.
    if (!is_own && is_flag && earlier.command.size <= 16 && !earlier.command.is_list) continue;
    const auto collides = [&](const SpanSet& set, bool write) {
      return std::ranges::any_of(set.spans(),
                                 [&](Span span) { return earlier.collides(span, write); });
    };
    if (!collides(footprint.reads, false) && !collides(footprint.writes, true)) continue;
    report(fmt::format("this {} overlaps a {}, and nothing orders them: wait for that tag{}",
                       command.describe(), earlier.command.describe(),
                       is_own ? ", or use it with a fence" : ""),
           earlier.command);
  }
  if (running_.size() == most_running) running_.pop_front();
  running_.push_back({queue, command, std::move(footprint), is_flag});
}

void Checker::check_stop(const CommandQueue* queue) const {
  for (const Transfer& transfer : running_) {
    if (transfer.queue != queue || !is_put(transfer.command)) continue;
    report(fmt::format("the SPU stops with a {} outstanding: wait for the tag first",
                       transfer.command.describe()),
           transfer.command);
  }
}

void Checker::complete(const CommandQueue* queue, u32 tags, u64 bound) {
  const auto is_known = [&](const Transfer& transfer) {
    return transfer.queue == queue && transfer.command.number < bound &&
           ((tags >> transfer.command.tag) & 1) != 0;
  };
  // A barrier command extends what is known to other tags.
  u64 bound_for_all = 0;
  for (const Transfer& transfer : running_) {
    if (is_known(transfer)) bound_for_all = std::max(bound_for_all, transfer.command.bound_for_all);
  }
  std::erase_if(running_, [&](const Transfer& transfer) {
    return is_known(transfer) ||
           (transfer.queue == queue && transfer.command.number < bound_for_all);
  });
}

void Checker::complete_one(const CommandQueue* queue, const Command& command) {
  std::erase_if(running_, [&](const Transfer& transfer) {
    return transfer.queue == queue &&
           (transfer.command.number == command.number || command.follows(transfer.command));
  });
}

}  // namespace synth::machine

#include "timing/ppe_pipeline.hpp"

namespace synth::timing {
namespace {

namespace effect = isa::effect;

constexpr int mispredict = 23, from_second_cache = 36, from_memory = 400;
constexpr int update_latency = 2;

// After the three register files
constexpr std::uint8_t condition = 96, counter = 97, link = 98, carry = 99;

struct Cost {
  std::uint8_t latency;
  std::uint8_t port;
  bool blocks = false;
};
/// By isa::Unit.
constexpr std::array<Cost, 12> costs{{{2, 0},
                                      {11, 0, true},
                                      {40, 0, true},
                                      {11, 0, true},
                                      {4, 1},
                                      {1, 2},
                                      {10, 3},
                                      {74, 3, true},
                                      {4, 3},
                                      {9, 3},
                                      {4, 4},
                                      {12, 3}}};

/// Makes the line the set's latest, and returns whether it was there.
bool touch(auto& sets, std::uint64_t line) {
  auto& set = sets[line % sets.size()];
  const auto found = std::find(set.begin(), set.end() - 1, line);
  const bool hit = *found == line;
  std::shift_right(set.begin(), found + 1, 1);
  set[0] = line;
  return hit;
}

}  // namespace

PpeDemand::PpeDemand(const isa::Row& row, std::uint32_t word)
    : loads((row.effects & effect::loads) != 0),
      stores((row.effects & effect::stores) != 0),
      branches((row.effects & effect::branches) != 0) {
  const Cost cost = costs[static_cast<int>(row.unit)];
  latency = cost.latency;
  port = cost.port;
  blocks = cost.blocks;
  const auto note = [](auto& list, std::uint8_t unused, int slot) {
    if (const auto free = std::ranges::find(list, unused); free != list.end())
      *free = static_cast<std::uint8_t>(slot);
  };
  const auto operands = row.extract(word);
  for (std::size_t i = 0; i < row.arity; ++i) {
    const isa::Field& field = *row.fields[i];
    if (field.role == isa::Role::offset) offset = operands[i];
    if (!isa::is_register(field.kind) ||
        (field.role == isa::Role::read_or_zero && operands[i] == 0))
      continue;
    const int slot =
        field.kind == isa::Kind::cr ? condition : 32 * static_cast<int>(field.kind) + operands[i];
    if (field.reads()) note(reads, nothing_read, slot);
    if (field.writes()) note(writes, nothing_written, slot);
    if (field.name.starts_with("RA")) base = static_cast<std::int8_t>(operands[i]);
    if (field.name == "RB") index = static_cast<std::int8_t>(operands[i]);
  }
  const auto implied = [&](isa::Effects uses, isa::Effects sets, int slot) {
    if ((row.effects & uses) != 0) note(reads, nothing_read, slot);
    if ((row.effects & sets) != 0) note(writes, nothing_written, slot);
  };
  // A branch's first operand says whether it looks at the condition.
  if (!branches || (operands[0] & 16) == 0)
    implied(effect::uses_cr, effect::sets_cr | effect::records, condition);
  implied(effect::uses_ctr, effect::sets_ctr, counter);
  implied(effect::uses_lr, effect::sets_lr, link);
  implied(effect::uses_xer, effect::sets_xer, carry);
}

int PpePipeline::access(std::uint64_t data) {
  const std::uint64_t line = data / 128 + 1;  // an empty way holds 0
  return touch(near_, line) ? 0 : touch(far_, line) ? from_second_cache : from_memory;
}

void PpePipeline::issue(const PpeDemand& demand, std::uint64_t address, std::uint64_t data,
                        bool taken, Causes& account) {
  begin(demand.port != last_port_);
  for (const int slot : demand.reads) wait(ready_[slot], Cause::dependency, account);
  // Stores are queued, and only bring their lines in.
  if (const int miss = demand.loads || demand.stores ? access(data) : 0; demand.loads && miss > 0)
    wait(now() + miss, Cause::cache_miss, account);
  finish(!taken, account);
  last_port_ = demand.port;
  for (const int slot : demand.writes) {
    const bool is_update = (demand.loads || demand.stores) && slot == demand.base;
    ready_[slot] = issued_at() + (is_update ? update_latency : demand.latency);
  }
  if (demand.blocks) stall_until(issued_at() + demand.latency, Cause::busy_unit, account);
  if (!demand.branches) return;
  std::uint8_t& history = history_[address / 4 % history_.size()];
  if ((history >= 2) != taken) stall_until(now() + mispredict, Cause::branch_miss, account);
  history = static_cast<std::uint8_t>(std::clamp(history + (taken ? 1 : -1), 0, 3));
}

}  // namespace synth::timing

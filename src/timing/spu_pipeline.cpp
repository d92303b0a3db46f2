#include "timing/spu_pipeline.hpp"

namespace synth::timing {

using Kind = SpuDemand::Kind;

SpuDemand::SpuDemand(const isa::Row& row, std::uint32_t word, bool is_powerxcell)
    : latency(static_cast<std::uint8_t>(spu_latency(row.unit))), odd(is_odd(row.unit)) {
  constexpr std::uint8_t pipelined_double = 9;
  const auto operands = row.extract(word);
  if (row.unit == isa::Unit::odd15 && row.fields[1]->reads() && (word & prefetch_bit) != 0) {
    kind = Kind::prefetch;
    return;
  }
  for (std::size_t i = 0, count = 0; i < row.arity; ++i) {
    if (row.fields[i]->reads()) reads[count++] = static_cast<std::uint8_t>(operands[i]);
    if (row.fields[i]->writes()) writes = static_cast<std::uint8_t>(operands[i]);
  }
  if ((row.effects & (isa::effect::loads | isa::effect::stores)) != 0) {
    kind = Kind::memory;
  } else if ((row.effects & isa::effect::branches) != 0) {
    kind = Kind::branch;
  } else if (row.unit == isa::Unit::odd15) {
    kind = Kind::hint;
    hinted = static_cast<std::int16_t>(operands[0]);
  } else if (row.unit == isa::Unit::even13 && is_powerxcell) {
    latency = pipelined_double;
  } else if (row.unit == isa::Unit::even13) {
    kind = Kind::stalling;
  } else if (row.name == "sync") {
    kind = Kind::sync;
  }
}

/// DMA comes first, and instruction fetch last.
void SpuPipeline::use_port(Causes& account) {
  if (issued_at() < port_lent_until_ && issued_at() % port_period == 0)
    wait(issued_at() + 1, Cause::local_store, account);
  if (fetches_[0] == issued_at()) {
    fetches_[1] = std::max(fetches_[1], ++fetches_[0] + 1);
  } else if (fetches_[1] == issued_at()) {
    ++fetches_[1];
  }
}

void SpuPipeline::resolve(std::uint32_t address, std::uint32_t target, bool is_hinted,
                          Causes& account) {
  const std::uint32_t guess = is_hinted ? hint_.target : not_taken;
  const bool goes_on = is_hinted && target == not_taken && guess == address + 4;
  if (guess != target && !goes_on) {
    stall_until(now() + branch_penalty, Cause::branch_miss, account);
    fetches_ = {fetched, fetched};
    in_line_ = 0;
    straight_ = erratum_run + 1;
  } else if (is_hinted) {
    straight_ = prefetches_ = 0;
  }
}

void SpuPipeline::issue(const SpuDemand& demand, std::uint32_t address, std::uint32_t target,
                        Causes& account) {
  begin(demand.odd);
  if (in_line_++ == line_length) {
    wait(fetches_[0] + fetch_latency, Cause::fetch, account);
    fetches_ = {fetches_[1], std::max(issued_at(), fetches_[1] + 1)};
    in_line_ = 1;
  }
  wait(ready_at(demand), Cause::dependency, account);
  ++count_;
  ++straight_;
  const bool is_hinted =
      demand.kind == Kind::branch && address == hint_.branch && count_ > hint_.counts_from;
  if (is_hinted) wait(hint_.ready, Cause::hint_wait, account);
  if (demand.kind == Kind::memory) use_port(account);
  finish(!demand.odd && address % 8 == 0, account);
  ready_[demand.writes] = issued_at() + demand.latency;
  switch (demand.kind) {
    case Kind::branch: return resolve(address, target, is_hinted, account);
    case Kind::stalling: return stall_until(now() + double_stall, Cause::double_precision, account);
    case Kind::hint:
      hint_ = {address + demand.hinted, target, issued_at() + hint_latency, count_ + hint_distance};
      break;
    case Kind::sync: hint_ = {}; break;
    case Kind::prefetch:
      if (!is_guarded() && straight_ <= std::uint64_t(erratum_hbrp_within[prefetches_]))
        ++prefetches_;
      break;
    default: break;
  }
}

}  // namespace synth::timing

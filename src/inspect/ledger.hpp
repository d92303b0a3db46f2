// What one worker has run: an account for each instruction, and a stretch of its hottest loop.
#pragma once

#include <unordered_map>

#include "machine/quadword.hpp"
#include "synth/runtime/profile.hpp"
#include "timing/ppe_pipeline.hpp"
#include "timing/spu_pipeline.hpp"

namespace synth::inspect {

using timing::Cycle;

/// One word at one address.
struct Site {
  static constexpr int no_channel = -1;

  u64 address = ~u64{0};
  u32 word = 0;
  const isa::Row* row = nullptr;
  /// The channel that it uses, unless that only holds a parameter.
  int channel = no_channel;
  timing::SpuDemand spu{};
  timing::PpeDemand ppe{};
  std::array<Site*, 2> successors{};  // the last ones after it, without and with a branch
  u64 count = 0;
  Causes causes{};
  bool meets_erratum = false;
};

class Ledger {
 public:
  struct Step {
    const Site* site;
    Profile::Step times;
  };

  Ledger(Isa isa, bool is_powerxcell) : isa_(isa), is_powerxcell_(is_powerxcell) {}
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger() = default;

  /// The site of the next instruction.
  Site& find(u64 address, u32 word) {
    Site*& guess = *successor_;
    if (guess == nullptr || guess->address != address || guess->word != word)
      guess = &look_up(address, word);
    return *guess;
  }
  /// Call once it has issued.
  void note(Site& site, bool branched, const timing::Issue& pipeline) {
    ++site.count;
    ++instructions;
    successor_ = &site.successors[branched ? 1 : 0];
    if (steps.size() < most_steps) record(site, pipeline);
    last_end_ = pipeline.now();
    // A branch that has run far more often than any before starts the steps again.
    if (!branched || site.count < count_to_restart_) return;
    count_to_restart_ = site.count * 2 + site.count / 3 + 2;
    steps.clear();
  }

  std::unordered_map<u64, Site> sites;
  std::vector<Step> steps;
  u64 instructions = 0;

 private:
  static constexpr std::size_t most_steps = 48;

  Site& look_up(u64 address, u32 word);
  void record(const Site& site, const timing::Issue& pipeline);

  Isa isa_;
  bool is_powerxcell_;
  Site* first_ = nullptr;
  Site** successor_ = &first_;
  Cycle last_end_ = 0;
  u64 count_to_restart_ = 5;
};

}  // namespace synth::inspect

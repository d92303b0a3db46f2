// In-order issue of up to two instructions a cycle, with each cycle charged to one of them.
#pragma once

#include <algorithm>

#include "synth/support/causes.hpp"

namespace synth::timing {

using Cycle = std::int64_t;

class Issue {
 public:
  /// The first cycle that has not been charged.
  [[nodiscard]] Cycle now() const { return now_; }
  /// Of the last instruction.
  [[nodiscard]] Cycle issued_at() const { return at_; }
  /// The cause of the last stall before it, and that of the last one of all.
  [[nodiscard]] Cause waited_for() const { return waited_for_; }
  [[nodiscard]] Cause last_stall() const { return last_stall_; }

  /// Holds up the next instruction.
  void stall_until(Cycle cycle, Cause cause, Causes& account) {
    if (cycle <= now_) return;
    account[cause] += cycle - now_;
    now_ = cycle;
    last_stall_ = cause;
    partner_ = nullptr;
  }

 protected:
  // For each instruction: `begin`, a `wait` for each thing that it needs, and `finish`.
  void begin(bool may_pair) { at_ = now_ - (may_pair && partner_ != nullptr ? 1 : 0); }
  void wait(Cycle cycle, Cause cause, Causes& account) {
    if (cycle <= at_) return;
    at_ = cycle;
    stall_until(cycle, cause, account);
  }
  void finish(bool may_lead, Causes& account) {
    const bool is_paired = at_ < now_;
    waited_for_ = last_stall_;
    if (is_paired) {
      --(*partner_)[Cause::single_issue];
      ++(*partner_)[Cause::dual_issue];
    } else {
      ++account[Cause::single_issue];
      ++now_;
    }
    partner_ = may_lead && !is_paired ? &account : nullptr;
  }

 private:
  Cycle now_ = 0;
  Cycle at_ = 0;
  Cause waited_for_{};
  Cause last_stall_{};
  Causes* partner_ = nullptr;  // of an instruction that the next one could join
};

}  // namespace synth::timing

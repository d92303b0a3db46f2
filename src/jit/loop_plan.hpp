// Code ahead of a counted loop that works out how many iterations are sure to branch back and to
// stay inside their memory windows, and where their accesses are on the host.
#pragma once

#include <unordered_map>

#include "jit/loop_body.hpp"

namespace synth::jit {

class LoopPlan {
 public:
  /// An access that moves through host memory by a constant step.
  struct Stream {
    Place first;
    s64 step;
    Int room = 0;  // the bytes of its array
  };

  /// `m` is at the loop's head. The count starts as that of the loop's own condition.
  LoopPlan(IrMachine& m, LoopBody& body);

  /// Lowers the count to what the streams allow, one plain iteration more included, and to about
  /// what the time slice does if this many iterations are charged as one.
  void add_streams(u64 per_charge);
  /// For a loop that tests its own end: how many iterations can do without the checks of some
  /// accesses to main storage. Their places are those of guest address 0, with the flip as index.
  struct Unchecked {
    Int iterations;
    std::map<u64, Place> places;  // by pc
  };
  Unchecked find_unchecked();
  /// Allows no iteration unless `valid`.
  void require(const Int& valid) { count = prim::select(valid, count, u64{0}); }

  /// What a value of the body is in the first iteration. It depends on no load.
  Ref first_value(Ref ref);
  /// What a register with an increment holds after some iterations.
  Ref advanced(Slot slot, Ref start, const Int& iterations);

  Int count;
  std::vector<std::optional<Stream>> streams;  // for each step of the body

 private:
  Int first(Ref ref) { return {b_, first_value(ref)}; }
  void stay_within(const Int& position, const Int& size, s64 step);
  std::optional<Stream> plan(const Access& access);
  void limit_to_slice(u64 per_charge);

  IrMachine& m_;
  Builder& b_;
  LoopBody& body_;
  std::unordered_map<Ref, Ref> first_values_;
  std::set<std::pair<Ref, int>> planned_;  // addresses and sizes
  Int visits_;                             // how many iterations stay inside
};

}  // namespace synth::jit

// Puts a check-free copy of a counted loop in front of its plain translation:
//
//   n = how many iterations are sure to branch back, and to stay inside their memory windows
//   repeat n times: the body, unrolled, with host pointers and no exit test
//   the plain loop: the last iterations, and any fault
#pragma once

#include "jit/loop_body.hpp"

namespace synth::jit {

/// A counted loop that is a region of its own.
struct OwnLoop {
  LoopBody& body;
  const machine::State& state;  // what holds in it may become a condition for the copy
  bool is_tail;                 // it mostly gets what a widened loop leaves over
};

/// `node` is the whole loop, and `m` holds its written slots as deferred. `m` goes on in a new
/// block after the copy.
void add_counted_loop(IrMachine& m, const OwnLoop& own, const Region::Node& node, float weight);

/// The deferred slots' values, as the arguments of an edge.
std::vector<Ref> deferred_values(const IrMachine& m);

}  // namespace synth::jit

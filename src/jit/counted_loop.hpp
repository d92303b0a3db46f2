// Puts a check-free copy of a counted loop in front of its plain translation:
//
//   n = how many iterations are sure to branch back, and to stay inside their memory windows
//   repeat n times: the body, unrolled, with host pointers and no exit test
//   the plain loop: the last iterations, and any fault
#pragma once

#include "jit/region.hpp"

namespace synth::jit {

/// `node` branches to itself, and `m` holds its written slots as deferred. Returns false, and adds
/// nothing, if the loop is not counted. Otherwise `m` goes on in a new block after the copy.
bool add_counted_loop(IrMachine& m, const Text& text, const Region::Node& node, float weight);

/// The deferred slots' values, as the arguments of an edge.
std::vector<Ref> deferred_values(const IrMachine& m);

}  // namespace synth::jit

#include "transform/passes.hpp"

namespace synth::transform {

kernel::Tree lower(const kernel::Tree& tree) {
  // Sharing comes first, so that a worker streams only its own part.
  kernel::Tree result = share_loops(tree);
  if (tree.isa == Isa::spu) result = expand_streams(result);
  // The loop passes use division, which an SPU lacks.
  result = synthesize_operations(expand_loops(result));
  remove_unused(result);
  return result;
}

}  // namespace synth::transform

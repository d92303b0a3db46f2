#include "transform/passes.hpp"

#include <algorithm>

namespace synth::transform {

kernel::Tree lower(const kernel::Tree& tree, bool buffered) {
  std::optional<kernel::Tree> result;
  const auto run = [&](auto pass, bool needed) {
    if (needed) result = pass(result ? *result : tree);
  };
  const bool has_arrays = tree.accesses > 0 || !tree.allocations.empty();
  run(hoist_reads, tree.blocks.size() > 1);
  run(hoist_checks, !tree.loops.empty() && !tree.messages.empty());
  // Sharing comes before streams, so that a worker moves only its own part.
  run(share_loops, tree.signature.takes_rank);
  run([&](const kernel::Tree& source) { return expand_streams(source, buffered); },
      tree.isa == Isa::spu && (has_arrays || !tree.loops.empty()));
  run(expand_loops, has_arrays || !tree.loops.empty());
  // The passes above use division and comparisons freely.
  run(synthesize_operations, true);
  run(split_vectors, std::ranges::any_of(result->values, [](const kernel::Value& value) {
        return value.type.is_vector();
      }));
  remove_unused(*result);
  return std::move(*result);
}

}  // namespace synth::transform

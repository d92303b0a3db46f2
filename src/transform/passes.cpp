#include "transform/passes.hpp"

#include <algorithm>

namespace synth::transform {

kernel::Tree lower(const kernel::Tree& tree, Options options) {
  std::optional<kernel::Tree> result;
  const auto run = [&](auto pass, bool needed) {
    if (needed) result = pass(result ? *result : tree);
  };
  const auto has_type = [&](auto test) {
    return std::ranges::any_of((result ? *result : tree).values, test, &kernel::Value::type);
  };
  const bool has_arrays = tree.accesses > 0 || !tree.allocations.empty();
  run(hoist_reads, tree.blocks.size() > 1);
  // A check that has left a loop of fixed length can leave the next one too.
  const auto fixed_loops = std::ranges::count_if(tree.loops, [&](const kernel::Loop& loop) {
    return tree.uniform(loop.begin) && tree.uniform(loop.end);
  });
  constexpr std::ptrdiff_t most_rounds = 3;
  for (int round = 0; round < std::min({fixed_loops + 1, std::ssize(tree.loops), most_rounds});
       ++round)
    run(hoist_checks, !tree.messages.empty());
  // Sharing comes before streams, so that a worker moves only its own part.
  run(share_loops, tree.signature.takes_rank);
  run([&](const kernel::Tree& source) { return choose_buffers(source, options); },
      std::ranges::any_of(tree.loops, &kernel::Loop::chooses_buffers));
  run(simdize, std::ranges::any_of(tree.loops, [](const kernel::Loop& loop) {
        return loop.simd != kernel::Loop::Simd::no;
      }));
  run(expand_cache, std::ranges::any_of(tree.spaces, &kernel::SpaceInfo::is_cached));
  run([&](const kernel::Tree& source) { return expand_streams(source, options.buffered); },
      tree.isa == Isa::spu &&
          (has_arrays || !tree.loops.empty() || tree.signature.takes_workspace));
  run([&](const kernel::Tree& source) { return expand_loops(source, options.interleaves); },
      has_arrays || !tree.loops.empty());
  run(split_doubles, has_type([&](Type type) { return tree.keeps_in_scalars(type); }));
  // The passes above use division and comparisons freely.
  run(synthesize_operations, true);
  run(split_vectors, has_type(&Type::is_vector));
  remove_unused(*result);
  return std::move(*result);
}

}  // namespace synth::transform

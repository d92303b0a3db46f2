#include "frontend/finish.hpp"

#include <algorithm>

#include "kernel/allocator.hpp"
#include "kernel/recorder.hpp"
#include "optimizer/optimize.hpp"
#include "synth/kernel/stream.hpp"
#include "synth/support/error.hpp"
#include "transform/passes.hpp"

namespace synth {
namespace {

using codegen::Optimize;
using kernel::Tree;
using object::Program;

bool has_subroutines(const Tree& tree) {
  return std::ranges::any_of(tree.blocks[0], [](const kernel::Statement& statement) {
    return std::holds_alternative<kernel::Subroutine>(statement.what);
  });
}

bool has_vector_loops(const Tree& tree) {
  return std::ranges::any_of(tree.loops, [](const kernel::Loop& loop) {
    return loop.active != kernel::none || loop.simd != kernel::Loop::Simd::no;
  });
}

/// Whether it can be laid out without being measured. If it then proves too large for the room
/// that its buffers leave, the optimiser refuses it.
bool is_surely_small(const Tree& lowered) {
  std::size_t length = lowered.raw.size();
  for (const std::vector<kernel::Statement>& block : lowered.blocks) length += block.size();
  return length <= 2000;
}

/// The bytes of each subroutine of an SPU kernel, if only overlays can make it fit.
std::optional<std::map<int, int>> sizes_for_overlays(const Tree& lowered, Optimize optimize) {
  if (optimize == Optimize::everything ||
      (optimize == Optimize::generated && is_surely_small(lowered)))
    return std::nullopt;
  std::map<int, int> sizes = codegen::measure(lowered);
  std::int64_t total = 0;
  for (const auto& [subroutine, size] : sizes) total += size;
  if (total + 16 <= kernel::lowest_allocation(lowered)) return std::nullopt;
  return sizes;
}

/// A cached array and one that is not would miss each other's changes.
void keep_cached_apart(const Tree& tree, object::Signature& signature) {
  for (const kernel::SpaceInfo& cached : tree.spaces) {
    for (const kernel::SpaceInfo& other : tree.spaces) {
      if (cached.is_cached && !other.is_cached && other.parameter >= 0 &&
          (signature.parameters[cached.parameter].written ||
           signature.parameters[other.parameter].written))
        signature.disjoint.emplace_back(cached.parameter, other.parameter);
    }
  }
}

}  // namespace

Program frontend::generate(const Tree& tree, bool buffered, Optimize optimize) {
  const bool on_spu = tree.isa == Isa::spu;
  transform::Options options{buffered,
                             on_spu && optimize != Optimize::nothing && has_vector_loops(tree)};
  const Tree lowered = transform::lower(tree, options);
  if (const auto sizes =
          on_spu && has_subroutines(tree) ? sizes_for_overlays(lowered, optimize) : std::nullopt) {
    // Overlays are not optimised, and the kernel may fit once its loops are not interleaved.
    if (options.interleaves) return generate(tree, buffered, Optimize::nothing);
    return codegen::generate(transform::lower(transform::add_overlays(tree, *sizes), options),
                             Optimize::nothing);
  }
  try {
    Program program = codegen::generate(lowered, optimize);
    if (object::fits_local_store(program) ||
        std::ranges::none_of(tree.loops, &kernel::Loop::chooses_buffers))
      return program;
    options.code_size = 5 * std::ssize(program.words);
    return codegen::generate(transform::lower(tree, options), optimize);
  } catch (const optimizer::Refusal&) {
    // Unasked, the optimiser leaves alone what it cannot handle.
    if (optimize == Optimize::everything) throw;
    return generate(tree, buffered, Optimize::nothing);
  }
}

bool frontend::may_overlap(const object::Signature& signature) {
  return std::ranges::count_if(signature.parameters, &object::Parameter::rank) > 1 &&
         std::ranges::any_of(signature.parameters, &object::Parameter::written);
}

Program frontend::finish(const Tree& tree, Optimize optimize) {
  if (!tree.is_generated()) return codegen::generate(tree, Optimize::nothing);
  Program program = generate(tree, true, optimize);
  if (tree.signature.reorders && !tree.reordered_by_hand && may_overlap(tree.signature)) {
    Program twin = generate(tree, false, optimize);
    twin.signature.reorders = false;
    twin.signature.disjoint.clear();
    keep_cached_apart(tree, twin.signature);
    program.for_overlap = std::make_shared<Program>(std::move(twin));
  }
  keep_cached_apart(tree, program.signature);
  return program;
}

spu::InstructionStream schedule(const Stream& c) {
  if (c.isa() != Isa::spu) throw ValueError("schedule takes SPU code");
  const auto program = c.program();
  // The optimiser does not see the code in overlays.
  if (!program->overlays.empty()) return spu::InstructionStream(Stream(*program));
  const Tree& tree = c.recorder()->tree;
  return spu::InstructionStream(Stream(tree.is_generated()
                                           ? frontend::finish(tree, Optimize::everything)
                                           : optimizer::optimize(*program)));
}

}  // namespace synth

#include "frontend/finish.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "kernel/allocator.hpp"
#include "kernel/control.hpp"
#include "optimizer/optimize.hpp"
#include "synth/kernel/stream.hpp"
#include "transform/passes.hpp"
#include "transform/regions.hpp"

namespace synth {
namespace {

using codegen::Optimize;
using kernel::Tree;
using object::Program;
namespace polyhedral = transform::polyhedral;

/// Nothing if the kernel fits the local store whole.
std::optional<Program> with_overlays(const Tree& tree, bool buffered) {
  if (std::ranges::none_of(tree.blocks[0], [](const kernel::Statement& statement) {
        return std::holds_alternative<kernel::Subroutine>(statement.what);
      }))
    return std::nullopt;
  const Tree lowered = transform::lower(tree, {buffered});
  const std::map<int, int> sizes = codegen::measure(lowered);
  std::int64_t total = 0;
  for (const auto& [subroutine, size] : sizes) total += size;
  if (total + 16 <= kernel::lowest_allocation(lowered)) return std::nullopt;
  return codegen::generate(transform::lower(transform::add_overlays(tree, sizes), {buffered}),
                           Optimize::nothing);
}

bool fits(const Program& program) {
  return program.buffers_begin == 0 || 4 * program.words.size() <= program.buffers_begin;
}

Program generate(const Tree& tree, bool buffered, Optimize optimize) {
  // Laying out a program beyond the local store would fail, so a large one is measured first.
  constexpr std::size_t surely_small = 2000;
  const bool on_spu = tree.isa == Isa::spu;
  if (on_spu && (optimize == Optimize::nothing || tree.values.size() > surely_small)) {
    if (auto overlaid = with_overlays(tree, buffered)) return std::move(*overlaid);
  }
  try {
    transform::Options options{buffered, on_spu && optimize != Optimize::nothing};
    Program program = codegen::generate(transform::lower(tree, options), optimize);
    if (fits(program) || std::ranges::none_of(tree.loops, &kernel::Loop::chooses_buffers))
      return program;
    options.code_size = 5 * std::ssize(program.words);
    return codegen::generate(transform::lower(tree, options), optimize);
  } catch (const optimizer::Refusal&) {
    // Unasked, the optimiser leaves alone what it cannot handle.
    if (optimize == Optimize::everything) throw;
    return generate(tree, buffered, Optimize::nothing);
  }
}

bool may_overlap(const object::Signature& signature) {
  return std::ranges::count_if(signature.parameters, &object::Parameter::rank) > 1 &&
         std::ranges::any_of(signature.parameters, &object::Parameter::written);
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

/// A tile's buffers would miss the changes that are made through another argument.
void keep_tiles_apart(const polyhedral::Nest& nest, object::Signature& signature) {
  for (const polyhedral::Array& written : nest.arrays) {
    for (const polyhedral::Array& other : nest.arrays) {
      if (written.is_written && &other != &written && !written.is_scalar() && !other.is_scalar())
        signature.disjoint.emplace_back(written.parameter, other.parameter);
    }
  }
}

/// `facts` are for the PPE's half.
Program offload_once(const Tree& tree, const std::vector<transform::Region>& regions,
                     kernel::Facts facts, const OffloadOptions& options, Optimize optimize,
                     bool maps) {
  Tree half = transform::outline_for_spus(tree, regions, options.simdize, maps);
  half.cache_sets = options.cache_sets;
  const auto spus = std::make_shared<Program>(generate(half, options.buffers, optimize));
  if (!fits(*spus) && options.simdize)
    return offload_once(tree, regions, facts, {options.buffers, false, options.cache_sets},
                        optimize, maps);
  object::check_fits_local_store(*spus);
  facts.signature.parameters = spus->signature.parameters;
  facts.signature.disjoint = spus->signature.disjoint;
  for (const transform::Region& region : regions) {
    if (region.mapping) keep_tiles_apart(region.mapping->nest, facts.signature);
  }
  facts.remarks.insert(facts.remarks.end(), spus->remarks.begin(), spus->remarks.end());
  if (std::ranges::any_of(half.values, [](const kernel::Value& value) {
        return value.type.dtype == DType::float32;
      }))
    facts.remark({}, "float32 on the SPUs truncates, and has no infinity, NaN or denormal");
  Program program =
      generate(transform::outline_for_ppe(tree, regions, std::move(facts)), true, optimize);
  program.on_spus = spus;
  return program;
}

}  // namespace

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

int frontend::checked_sets(int sets) {
  if (sets < 8 || sets > 256 || !std::has_single_bit(static_cast<unsigned>(sets)))
    throw ValueError(fmt::format("a cache has 8, 16, 32, 64, 128 or 256 sets, not {}", sets));
  return sets;
}

spu::InstructionStream schedule(const Stream& c) {
  if (c.isa() != Isa::spu) throw ValueError("schedule takes SPU code");
  const auto program = c.program();
  const Tree& tree = c.recorder()->tree;
  if (!tree.is_generated() && !program->overlays.empty())
    return spu::InstructionStream(Stream(*program));
  return spu::InstructionStream(Stream(tree.is_generated()
                                           ? frontend::finish(tree, Optimize::everything)
                                           : optimizer::optimize(*program)));
}

ppc::InstructionStream offload(const Stream& c, const OffloadOptions& options) {
  const Tree& tree = c.recorder()->tree;
  if (c.isa() != Isa::ppc || !tree.is_generated())
    throw ValueError("offload takes a PPE kernel that is made of variables and loops");
  kernel::check_complete(*c.recorder());
  frontend::checked_sets(options.cache_sets);
  const Optimize optimize = c.optimize() ? Optimize::generated : Optimize::nothing;
  kernel::Facts facts = tree;
  const std::vector<transform::Region> regions = transform::find_regions(tree, facts);
  Program program = offload_once(tree, regions, facts, options, optimize, true);
  if (may_overlap(tree.signature)) {
    // One SPU with one cache keeps every order, but that of vectors.
    Program twin =
        offload_once(tree, regions, facts, {false, false, options.cache_sets}, optimize, false);
    twin.needs_one_spu = true;
    twin.signature.disjoint.clear();
    twin.signature.reorders = std::ranges::any_of(
        tree.loops, [](const kernel::Loop& loop) { return loop.active != kernel::none; });
    program.for_overlap = std::make_shared<Program>(std::move(twin));
  }
  return ppc::InstructionStream(Stream(std::move(program)));
}

}  // namespace synth

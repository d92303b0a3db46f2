// Finishes a sequential PPE kernel as two programs: one for the SPUs, and one that directs them.
#include <algorithm>

#include "frontend/finish.hpp"
#include "frontend/operands.hpp"
#include "kernel/control.hpp"
#include "synth/support/error.hpp"
#include "transform/regions.hpp"

namespace synth {
namespace {

using codegen::Optimize;
using kernel::Tree;
using object::Program;
namespace polyhedral = transform::polyhedral;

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
  const auto spus = std::make_shared<Program>(frontend::generate(half, options.buffers, optimize));
  if (!object::fits_local_store(*spus) && options.simdize)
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
  Program program = frontend::generate(transform::outline_for_ppe(tree, regions, std::move(facts)),
                                       true, optimize);
  program.on_spus = spus;
  return program;
}

}  // namespace

ppc::InstructionStream offload(const Stream& c, const OffloadOptions& options) {
  const Tree& tree = c.recorder()->tree;
  if (c.isa() != Isa::ppc || c.base_ || !tree.is_generated())
    throw ValueError("offload takes a PPE kernel that is made of variables and loops");
  kernel::check_complete(*c.recorder());
  frontend::check_cache_sets(options.cache_sets);
  const Optimize optimize = c.optimize() ? Optimize::generated : Optimize::nothing;
  kernel::Facts facts = tree;
  const std::vector<transform::Region> regions = transform::find_regions(tree, facts);
  Program program = offload_once(tree, regions, facts, options, optimize, true);
  if (frontend::may_overlap(tree.signature)) {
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

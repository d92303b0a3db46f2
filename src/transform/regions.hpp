// The parts of a PPE kernel that `offload` moves to the SPUs, and what passes in and out of each.
#pragma once

#include <map>
#include <set>

#include "transform/polyhedral/mapping.hpp"

namespace synth::transform {

/// What statements take from the code around them.
struct Surroundings {
  Surroundings() = default;
  Surroundings(const kernel::Tree& tree, const std::vector<const kernel::Statement*>& statements);

  void note_value(const kernel::Tree& tree, kernel::ValueId id);

  std::set<kernel::BlockId> blocks;  // their own
  std::set<kernel::ValueId> values;
  /// Those that follow from arguments and constants alone, which an SPU works out for itself.
  std::set<kernel::ValueId> derived;
  std::set<kernel::VariableId> variables;
  std::set<kernel::VariableId> assigned;
};

/// A parallel loop, a `region`, or affine loops that follow each other. Its values pass through a
/// block on the PPE's stack, which has whole quadwords for each input, and then for each output.
struct Region {
  std::vector<const kernel::Statement*> statements;
  std::shared_ptr<const polyhedral::Mapping> mapping{};
  std::map<int, const kernel::Statement*> callees{};
  Surroundings own{};
  // With their offsets in the block
  std::map<kernel::ValueId, int> values{};
  std::map<kernel::VariableId, int> inputs{};
  std::map<kernel::VariableId, int> outputs{};
  int inputs_end = 0;
  int size = 0;
};

/// The PPE mails an SPU the block's address, and then for each region its index plus one. The SPU
/// answers each when it is done.
inline constexpr int exit_command = 0;
inline std::int64_t command_for(const Region& region, const std::vector<Region>& regions) {
  return &region - regions.data() + 1;
}

/// Says in `facts` why a loop stays on the PPE.
std::vector<Region> find_regions(const kernel::Tree& tree, kernel::Facts& facts);
int largest_block(const std::vector<Region>& regions);

void put_in_block(kernel::Node block, int offset, kernel::Node value);
kernel::Node take_from_block(kernel::Node block, int offset, Type type);

/// The two halves. Without `maps`, a nest runs as it is written, and so needs one SPU. The PPE's
/// takes its parameters from `facts`.
kernel::Tree outline_for_spus(const kernel::Tree& tree, const std::vector<Region>& regions,
                              bool simdizes, bool maps);
kernel::Tree outline_for_ppe(const kernel::Tree& tree, const std::vector<Region>& regions,
                             kernel::Facts facts);

}  // namespace synth::transform

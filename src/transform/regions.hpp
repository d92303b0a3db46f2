// The parts of a PPE kernel that `offload` moves to the SPUs, and what passes in and out of each.
#pragma once

#include <map>
#include <set>

#include "kernel/node.hpp"

namespace synth::transform {

/// What a statement takes from the code around it.
struct Surroundings {
  Surroundings(const kernel::Tree& tree, const kernel::Statement& statement);

  std::set<kernel::BlockId> blocks;  // its own
  std::set<kernel::ValueId> values;
  /// Those that follow from arguments and constants alone, which an SPU works out for itself.
  std::set<kernel::ValueId> derived;
  std::set<kernel::VariableId> variables;
  std::set<kernel::VariableId> assigned;
};

/// A parallel loop, or a `region`. Its values pass through a block on the PPE's stack, which has
/// whole quadwords for each input, and then for each output.
struct Region {
  const kernel::Statement* statement;
  std::map<int, const kernel::Statement*> callees;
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

std::vector<Region> find_regions(const kernel::Tree& tree);
int largest_block(const std::vector<Region>& regions);

void put_in_block(kernel::Node block, int offset, kernel::Node value);
kernel::Node take_from_block(kernel::Node block, int offset, Type type);

/// The two halves. The PPE's takes its parameters from `facts`.
kernel::Tree outline_for_spus(const kernel::Tree& tree, const std::vector<Region>& regions,
                              bool simdizes);
kernel::Tree outline_for_ppe(const kernel::Tree& tree, const std::vector<Region>& regions,
                             kernel::Facts facts);

}  // namespace synth::transform

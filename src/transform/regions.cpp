#include "transform/regions.hpp"

#include <algorithm>
#include <utility>

#include "synth/isa/spu.hpp"
#include "synth/support/error.hpp"
#include "transform/values.hpp"

namespace synth::transform {
namespace {

using namespace kernel;

/// Floats are left out, since an SPU rounds in its own way.
bool add_derived(const Tree& tree, ValueId id, std::set<ValueId>& derived, int depth = 0) {
  constexpr int deepest = 6;
  if (id == none || is_free(tree[id].op) || derived.contains(id)) return true;
  const Value& value = tree[id];
  const auto is_derived = [&](ValueId arg) {
    return arg == none ||
           (!is_float(tree[arg].type.dtype) && add_derived(tree, arg, derived, depth + 1));
  };
  return depth < deepest && value.op > Op::frame && value.op <= Op::convert &&
         !is_float(value.type.dtype) && std::ranges::all_of(value.args, is_derived) &&
         derived.insert(id).second;
}

bool is_region(const Tree& tree, const Statement& statement) {
  const auto* loop = std::get_if<For>(&statement.what);
  const auto* branch = std::get_if<If>(&statement.what);
  return (loop != nullptr && tree.loops[loop->loop].parallel) ||
         (branch != nullptr && branch->kind == If::Kind::region);
}

Region make_region(const Tree& tree, Region region) {
  const Statement& statement = *region.statements[0];
  region.callees = tree.callees(statement);
  std::vector<Surroundings> parts{{tree, region.statements}};
  // A bound may have been traced back to values that the loops do not name.
  if (region.mapping) {
    for (const ValueId id : region.mapping->nest.parameters) parts[0].note_value(tree, id);
  }
  region.own = parts[0];
  for (const auto& [number, callee] : region.callees) parts.push_back({tree, {callee}});
  const auto add = [&](std::map<int, int>& offsets, int id, Type type) {
    if (offsets.try_emplace(id, region.size).second)
      region.size += std::max(16, type.lanes * size_of(type.dtype));
  };
  for (const Surroundings& part : parts) {
    for (const ValueId id : part.values) add(region.values, id, tree[id].type);
    for (const VariableId id : part.variables) add(region.inputs, id, tree.variables[id].type);
  }
  region.inputs_end = region.size;
  for (const VariableId id : parts[0].assigned) {
    // Nothing else reads the other variables of a mapped nest.
    if (!region.mapping || region.mapping->nest.reductions.contains(id))
      add(region.outputs, id, tree.variables[id].type);
  }
  if (region.size > spu::max_dma_size)
    throw SynthesisError(
        statement.where.prefix("an offloaded loop can use at most 1,024 outer values"));
  return region;
}

class Finder {
 public:
  Finder(const Tree& tree, Facts& facts) : tree_(tree), facts_(facts) {
    // The cache and the streams of the user's regions need room too.
    tree.walk(0, [&](const Statement& each) { room_ = is_region(tree, each) ? 48 << 10 : room_; });
  }

  void collect(BlockId block) {
    std::vector<const Statement*> loops;
    for (const Statement& statement : tree_.blocks[block]) {
      const auto* define = std::get_if<Define>(&statement.what);
      if (define != nullptr && is_pure(tree_[define->value].op)) continue;
      if (std::holds_alternative<For>(statement.what) && !is_region(tree_, statement)) {
        loops.push_back(&statement);
        continue;
      }
      add_loops(std::exchange(loops, {}));
      is_region(tree_, statement) ? regions.push_back(make_region(tree_, {{&statement}}))
                                  : look_inside(statement);
    }
    add_loops(loops);
  }

  std::vector<Region> regions;

 private:
  void look_inside(const Statement& statement) {
    for (const BlockId child : tree_.children(statement)) {
      if (child != none) collect(child);
    }
  }

  /// Loops that follow each other are mapped together if they can be, so that they may be fused.
  void add_loops(const std::vector<const Statement*>& loops) {
    constexpr std::size_t most_together = 4, most_attempts = 200;
    if (loops.empty()) return;
    std::string obstacle = "the kernel has too many loops to analyse";
    try {
      if (loops.size() <= most_together && ++attempts_ <= most_attempts) {
        const auto mapping = std::make_shared<polyhedral::Mapping>(analysis_, tree_, loops, room_);
        return regions.push_back(make_region(tree_, {loops, mapping}));
      }
    } catch (const Obstacle& found) {
      obstacle = found.what();
    }
    if (loops.size() > 1) {
      for (const Statement* loop : loops) add_loops({loop});
      return;
    }
    facts_.remark(loops[0]->where, "the loop stays on the PPE: " + obstacle);
    look_inside(*loops[0]);
  }

  const Tree& tree_;
  Facts& facts_;
  const std::shared_ptr<polyhedral::Analysis> analysis_ = polyhedral::start_analysis();
  int room_ = 128 << 10;
  std::size_t attempts_ = 0;
};

}  // namespace

Surroundings::Surroundings(const Tree& tree, const std::vector<const Statement*>& statements) {
  const auto note_variable = [&](VariableId id) {
    const VariableInfo& info = tree.variables[id];
    const bool is_outer = !blocks.contains(info.block) && !info.is_passed;
    if (is_outer) variables.insert(id);
    return is_outer;
  };
  const auto note = [&](const Statement& each) {
    for (const ValueId id : tree.operands(each)) note_value(tree, id);
    for (const BlockId child : tree.children(each)) blocks.insert(child);
    const auto* define = std::get_if<Define>(&each.what);
    if (define != nullptr && tree[define->value].op == Op::read)
      note_variable(static_cast<VariableId>(tree[define->value].number));
    const auto* assign = std::get_if<Assign>(&each.what);
    if (assign != nullptr && note_variable(assign->variable)) assigned.insert(assign->variable);
  };
  for (const Statement* statement : statements) tree.walk(*statement, note);
}

void Surroundings::note_value(const Tree& tree, ValueId id) {
  if (id != none && !blocks.contains(tree[id].block) && !add_derived(tree, id, derived))
    values.insert(id);
}

std::vector<Region> find_regions(const Tree& tree, Facts& facts) {
  Finder finder(tree, facts);
  finder.collect(0);
  return std::move(finder.regions);
}

int largest_block(const std::vector<Region>& regions) {
  int size = 16;
  for (const Region& region : regions) size = std::max(size, region.size);
  return size;
}

void put_in_block(Node block, int offset, Node value) { store(block + offset, storable(value)); }

Node take_from_block(Node block, int offset, Type type) {
  return load(block + offset, {stored_dtype(type.dtype), type.lanes}).as(type.dtype);
}

}  // namespace synth::transform

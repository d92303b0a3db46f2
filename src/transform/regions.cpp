#include "transform/regions.hpp"

#include <algorithm>

#include "synth/isa/spu.hpp"
#include "synth/support/error.hpp"

namespace synth::transform {
namespace {

using namespace kernel;

Type in_memory(Type type) {
  return {type.dtype == DType::boolean ? DType::uint8 : type.dtype, type.lanes};
}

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

Region make_region(const Tree& tree, const Statement& statement) {
  Region region{&statement, tree.callees(statement)};
  std::vector<Surroundings> parts{{tree, statement}};
  for (const auto& [number, callee] : region.callees) parts.emplace_back(tree, *callee);
  const auto add = [&](std::map<int, int>& offsets, int id, Type type) {
    if (offsets.try_emplace(id, region.size).second)
      region.size += std::max(16, type.lanes * size_of(type.dtype));
  };
  for (const Surroundings& part : parts) {
    for (const ValueId id : part.values) add(region.values, id, tree[id].type);
    for (const VariableId id : part.variables) add(region.inputs, id, tree.variables[id].type);
  }
  region.inputs_end = region.size;
  for (const VariableId id : parts[0].assigned) add(region.outputs, id, tree.variables[id].type);
  if (region.size > spu::max_dma_size)
    throw SynthesisError(
        statement.where.prefix("an offloaded loop can use at most 1,024 outer values"));
  return region;
}

void collect(const Tree& tree, BlockId block, std::vector<Region>& regions) {
  for (const Statement& statement : tree.blocks[block]) {
    if (is_region(tree, statement)) {
      regions.push_back(make_region(tree, statement));
      continue;
    }
    for (const BlockId child : tree.children(statement)) {
      if (child != none) collect(tree, child, regions);
    }
  }
}

}  // namespace

Surroundings::Surroundings(const Tree& tree, const Statement& statement) {
  const auto note_variable = [&](VariableId id) {
    const VariableInfo& info = tree.variables[id];
    const bool is_outer = !blocks.contains(info.block) && !info.is_passed;
    if (is_outer) variables.insert(id);
    return is_outer;
  };
  tree.walk(statement, [&](const Statement& each) {
    for (const ValueId id : tree.operands(each)) {
      if (id != none && !blocks.contains(tree[id].block) && !add_derived(tree, id, derived))
        values.insert(id);
    }
    for (const BlockId child : tree.children(each)) blocks.insert(child);
    const auto* define = std::get_if<Define>(&each.what);
    if (define != nullptr && tree[define->value].op == Op::read)
      note_variable(static_cast<VariableId>(tree[define->value].number));
    const auto* assign = std::get_if<Assign>(&each.what);
    if (assign != nullptr && note_variable(assign->variable)) assigned.insert(assign->variable);
  });
}

std::vector<Region> find_regions(const Tree& tree) {
  std::vector<Region> regions;
  collect(tree, 0, regions);
  return regions;
}

int largest_block(const std::vector<Region>& regions) {
  int size = 16;
  for (const Region& region : regions) size = std::max(size, region.size);
  return size;
}

void put_in_block(Node block, int offset, Node value) {
  store(block + offset, value.as(in_memory(value.type()).dtype));
}

Node take_from_block(Node block, int offset, Type type) {
  return load(block + offset, in_memory(type)).as(type.dtype);
}

}  // namespace synth::transform

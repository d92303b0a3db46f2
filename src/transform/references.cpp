#include "transform/references.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace synth::transform {
namespace {

void find_slope(const Tree& tree, const Loop& loop, Reference& reference) {
  LinearSum& sum = reference.rest;
  sum = LinearSum::address(tree, reference.address, reference.index, reference.size());
  const auto own = sum.terms.extract(loop.index);
  const Affine affine(tree, loop, {});
  if (affine.contains(reference.address) && affine.contains(reference.index) &&
      std::ranges::all_of(sum.terms,
                          [&](const auto& term) { return affine.is_invariant(term.first); }))
    reference.slope = own ? own.mapped() : 0;
}

void collect(const Tree& tree, const Loop& loop, BlockId block, bool is_checked,
             std::vector<Reference>& found) {
  const bool is_conditional = block != loop.body;
  for (const Statement& statement : tree.blocks[block]) {
    is_checked |= std::holds_alternative<Check>(statement.what);
    if (auto reference = Reference::of(tree, statement)) {
      reference->is_conditional = is_conditional;
      reference->may_be_outside = is_conditional && is_checked;
      find_slope(tree, loop, found.emplace_back(std::move(*reference)));
    }
    if (!std::holds_alternative<If>(statement.what)) continue;
    for (const BlockId child : tree.children(statement)) {
      if (child != none) collect(tree, loop, child, is_conditional && is_checked, found);
    }
  }
}

}  // namespace

std::optional<Reference> Reference::of(const Tree& tree, const Statement& statement) {
  if (const auto* s = std::get_if<StoreElement>(&statement.what))
    return Reference{&statement,          s->address, s->index, s->value,
                     tree[s->value].type, s->access,  true};
  const auto* define = std::get_if<Define>(&statement.what);
  if (define == nullptr || tree[define->value].op != Op::element) return std::nullopt;
  const Value& element = tree[define->value];
  return Reference{&statement,    element.args[0], element.args[1],
                   define->value, element.type,    static_cast<Access>(element.number),
                   false};
}

std::string Reference::describe(const Facts& facts) const {
  return fmt::format("the {} '{}'", is_store ? "store to" : "load of",
                     facts.space(statement->space).name);
}

std::vector<Reference> find_references(const Tree& tree, const Loop& loop) {
  std::vector<Reference> found;
  collect(tree, loop, loop.body, false, found);
  return found;
}

}  // namespace synth::transform

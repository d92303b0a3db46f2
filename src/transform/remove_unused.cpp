// Marks what stores, channels, raw code, control flow and the result depend on, and drops the rest.
// An index or a pointer that only feeds itself goes too.
#include "transform/passes.hpp"

namespace synth::transform {
namespace {

using namespace kernel;

class Marker {
 public:
  explicit Marker(const Tree& tree)
      : values(tree.values.size()),
        variables(tree.variables.size()),
        assigned_(tree.variables.size()) {
    std::vector<VariableId> kept;
    tree.walk(0, [&](const Statement& statement) {
      if (const auto* define = std::get_if<Define>(&statement.what))
        return mark(has_effect(tree[define->value].op) ? define->value : none);
      if (const auto* assign = std::get_if<Assign>(&statement.what))
        return assigned_[assign->variable].push_back(assign->value);
      if (const auto* repeat = std::get_if<Repeat>(&statement.what))
        kept.push_back(repeat->counter);
      if (const auto* s = std::get_if<For>(&statement.what)) {
        // These are used only by the code that the loop will become.
        const Loop& loop = tree.loops[s->loop];
        for (const Streamed& stream : loop.streams) mark(stream.array_address);
        if (loop.stop != none) kept.push_back(loop.stop);
      }
      for (const ValueId id : tree.operands(statement)) mark(id);
    });
    for (VariableId id = 0; id < static_cast<VariableId>(variables.size()); ++id) {
      if (tree.variables[id].named_by_raw_code || tree.variables[id].pinned != none)
        kept.push_back(id);
    }
    for (const VariableId id : kept) mark_variable(id);
    while (!pending_.empty()) {
      const Value& value = tree[pending_.back()];
      pending_.pop_back();
      for (const ValueId arg : value.args) mark(arg);
      if (value.op == Op::read) mark_variable(static_cast<VariableId>(value.number));
    }
  }

  std::vector<bool> values;
  std::vector<bool> variables;

 private:
  void mark(ValueId id) {
    if (id == none || values[id]) return;
    values[id] = true;
    pending_.push_back(id);
  }

  void mark_variable(VariableId id) {
    if (variables[id]) return;
    variables[id] = true;
    for (const ValueId value : assigned_[id]) mark(value);
  }

  std::vector<std::vector<ValueId>> assigned_;
  std::vector<ValueId> pending_;
};

}  // namespace

void remove_unused(Tree& tree) {
  const Marker live(tree);
  for (auto& block : tree.blocks) {
    std::erase_if(block, [&](const Statement& statement) {
      const auto* define = std::get_if<Define>(&statement.what);
      const auto* assign = std::get_if<Assign>(&statement.what);
      return (define != nullptr && !live.values[define->value]) ||
             (assign != nullptr && !live.variables[assign->variable]);
    });
  }
}

}  // namespace synth::transform

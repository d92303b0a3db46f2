#include "codegen/snapshots.hpp"

#include <algorithm>

#include "isa/table.hpp"

namespace synth::codegen {
namespace {

using namespace kernel;

/// Numbers the statements in order. A use inside a block that the value is outside of counts as a
/// use at the end of that block, since the block may repeat.
class Finder {
 public:
  explicit Finder(const Tree& tree)
      : tree_(tree),
        defined_(tree.values.size()),
        last_use_(tree.values.size()),
        depths_(tree.blocks.size()),
        assignments_(tree.variables.size()) {
    walk(0);
  }

  [[nodiscard]] bool needs_snapshot(ValueId id) const {
    if (tree_[id].op != Op::read) return false;
    const std::vector<int>& times = assignments_[tree_[id].number];
    const auto next = std::ranges::upper_bound(times, defined_[id]);
    // A raw branch may repeat any stretch of code.
    return tree_.labels > 0 || (next != times.end() && *next < last_use_[id]);
  }

 private:
  void use(ValueId id) {
    if (id == none) return;
    const Value& value = tree_[id];
    if (value.op == Op::less) {  // computed again where it is used
      use(value.args[0]);
      use(value.args[1]);
    }
    if (value.op != Op::read) return;
    last_use_[id] = now_;
    if (depths_[value.block] + 1 < used_within_.size())
      used_within_[depths_[value.block] + 1].push_back(id);
  }

  void note_writes(const Raw& run) {
    for (int at = run.first; at < run.first + run.count; ++at) {
      const Instruction& instruction = tree_.raw[at].instruction;
      for (std::size_t i = 0; i < instruction.row().arity; ++i) {
        if (instruction.is_symbol(i) && instruction.row().fields[i]->writes())
          assignments_[instruction.operand(i)].push_back(now_);
      }
    }
  }

  void walk(BlockId block) {
    depths_[block] = used_within_.size();
    used_within_.emplace_back();
    for (const Statement& statement : tree_.blocks[block]) {
      ++now_;
      std::visit(
          Overloaded{
              [&](const Define& s) {
                for (const ValueId arg : tree_[s.value].args) use(arg);
                defined_[s.value] = now_;
              },
              [&](const Assign& s) { use(s.value), assignments_[s.variable].push_back(now_); },
              [&](const Store& s) { use(s.address), use(s.value); },
              [&](const Raw& s) { note_writes(s); },
              [&](const WriteChannel& s) { use(s.value); },
              [&](const Return& s) { use(s.value); },
              [&](const If& s) { use(s.condition), walk(s.body); },
              [&](const Repeat& s) { assignments_[s.counter].push_back(now_), walk(s.body); },
              [](const auto& /*other*/) {},
          },
          statement.what);
    }
    ++now_;
    for (const ValueId id : used_within_.back()) last_use_[id] = now_;
    used_within_.pop_back();
  }

  const Tree& tree_;
  std::vector<int> defined_;
  std::vector<int> last_use_;
  std::vector<std::size_t> depths_;
  std::vector<std::vector<int>> assignments_;
  std::vector<std::vector<ValueId>> used_within_;  // by depth
  int now_ = 0;
};

}  // namespace

std::vector<bool> find_snapshots(const Tree& tree) {
  const Finder finder(tree);
  std::vector<bool> snapshots(tree.values.size());
  for (std::size_t id = 0; id < snapshots.size(); ++id)
    snapshots[id] = finder.needs_snapshot(static_cast<ValueId>(id));
  return snapshots;
}

}  // namespace synth::codegen

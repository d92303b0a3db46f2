// loop: x = read v; y = x * 2; ...   ->   x = read v; y = x * 2; loop: ...
//
// A read leaves each block that does not assign its variable.
#include <algorithm>

#include "transform/passes.hpp"
#include "transform/rewriter.hpp"

namespace synth::transform {
namespace {

class ReadHoister : public Rewriter {
 public:
  explicit ReadHoister(const Tree& tree)
      : Rewriter(tree),
        assigned_in_(tree.variables.size()),
        ends_(tree.blocks.size()),
        is_subroutine_(tree.blocks.size()) {
    // Blocks are numbered as they open, so those inside one follow it in a run.
    for (auto block = static_cast<BlockId>(tree.blocks.size()); block-- > 0;) {
      ends_[block] = block + 1;
      for (const Statement& statement : tree.blocks[block]) {
        if (const auto* assign = std::get_if<Assign>(&statement.what))
          assigned_in_[assign->variable].push_back(block);
        if (const auto* subroutine = std::get_if<Subroutine>(&statement.what))
          is_subroutine_[subroutine->body] = true;
        if (std::holds_alternative<Call>(statement.what)) calls_ = true;
        for (const BlockId child : tree.children(statement))
          ends_[block] = std::max(ends_[block], child != none ? ends_[child] : 0);
      }
    }
  }

 private:
  [[nodiscard]] bool assigns(BlockId block, VariableId id) const {
    const std::vector<BlockId>& blocks = assigned_in_[id];  // descending
    const auto last = std::ranges::upper_bound(blocks, ends_[block], std::greater{});
    return last != blocks.end() && *last >= block;
  }

  void copy(BlockId block) override {
    open_.emplace_back(block, b.block());
    Rewriter::copy(block);
    open_.pop_back();
  }

  ValueId define(ValueId id) override {
    if (source[id].op != Op::read) return Rewriter::define(id);
    const auto original = static_cast<VariableId>(source[id].number);
    const VariableInfo& info = source.variables[original];
    // A call assigns its result from a block of its own.
    const bool is_result =
        calls_ && !assigned_in_[original].empty() && is_subroutine_[assigned_in_[original].front()];
    std::size_t level = open_.size() - 1;
    if (!info.named_by_raw_code && info.pinned == none && !is_result) {
      while (level > 0 && !is_subroutine_[open_[level].first] &&
             !assigns(open_[level].first, original) &&
             open_[level].second != open_[level - 1].second)
        --level;
    }
    return b.read(variable(original), open_[level].second);
  }

  std::vector<std::vector<BlockId>> assigned_in_;
  std::vector<BlockId> ends_;
  std::vector<bool> is_subroutine_;
  bool calls_ = false;
  std::vector<std::pair<BlockId, BlockId>> open_;  // in the source and in the copy
};

}  // namespace

Tree hoist_reads(const Tree& tree) { return ReadHoister(tree).run(); }

}  // namespace synth::transform

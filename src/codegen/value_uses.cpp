#include "codegen/value_uses.hpp"

#include <algorithm>
#include <climits>

namespace synth::codegen {
namespace {

using namespace kernel;

/// Numbers the statements in order. A use inside a block that the value is outside of counts as a
/// use at the end of that block, since the block may repeat; in a subroutine, it may come any time.
class Timeline {
 public:
  explicit Timeline(const Tree& tree)
      : defined(tree.values.size()),
        last_use(tree.values.size()),
        assignments(tree.variables.size()),
        set_by_call(tree.variables.size()),
        tree_(tree),
        depths_(tree.blocks.size()) {
    walk(0, false);
  }

  std::vector<int> defined;  // 0 if it never is
  std::vector<int> last_use;
  std::vector<std::vector<int>> assignments;
  std::vector<bool> set_by_call;

 private:
  void use(ValueId id) {
    if (id == none) return;
    last_use[id] = std::max(last_use[id], now_);
    const std::size_t inner = depths_[tree_[id].block] + 1;
    if (inner < used_within_.size()) used_within_[inner].push_back(id);
  }

  void walk(BlockId block, bool in_subroutine) {
    depths_[block] = used_within_.size();
    used_within_.emplace_back();
    for (const Statement& statement : tree_.blocks[block]) {
      ++now_;
      for (const ValueId id : tree_.operands(statement)) use(id);
      std::visit(Overloaded{[&](const Define& s) { defined[s.value] = now_; },
                            [&](const Assign& s) {
                              assignments[s.variable].push_back(now_);
                              if (in_subroutine && tree_.variables[s.variable].block == 0)
                                set_by_call[s.variable] = true;
                            },
                            [&](const Repeat& s) { assignments[s.counter].push_back(now_); },
                            [](const auto& /*other*/) {}},
                 statement.what);
      for (const BlockId child : tree_.children(statement)) {
        if (child != none)
          walk(child, in_subroutine || std::holds_alternative<Subroutine>(statement.what));
      }
    }
    ++now_;
    for (const ValueId id : used_within_.back())
      last_use[id] = std::max(last_use[id], in_subroutine && depths_[block] == 1 ? INT_MAX : now_);
    used_within_.pop_back();
  }

  const Tree& tree_;
  std::vector<std::size_t> depths_;
  std::vector<std::vector<ValueId>> used_within_;  // by depth
  int now_ = 0;
};

bool passes_on_high_bits(const Tree& tree, const Value& value, bool wanted) {
  if (is_bitwise(value.op) || value.op == Op::select) return wanted;
  if (value.op == Op::convert)
    return size_of(value.type.dtype) > size_of(tree[value.args[0]].type.dtype);
  return value.op != Op::shl_by && value.op != Op::splat &&
         (value.op < Op::add || value.op > Op::mul);
}

void note_statement(const Tree& tree, const Statement& statement,
                    std::vector<ValueUses::Needs>& needs) {
  if (std::holds_alternative<Define>(statement.what) ||
      std::holds_alternative<If>(statement.what) || std::holds_alternative<Test>(statement.what))
    return;
  const auto* store = std::get_if<Store>(&statement.what);
  for (const ValueId id : tree.operands(statement)) {
    if (id == none) continue;
    needs[id].data = true;
    // Addresses fill their registers.
    needs[id].high_bits |= store == nullptr;
  }
}

}  // namespace

ValueId negated(const Tree& tree, ValueId id) {
  const Value& value = tree[id];
  const bool inverts = value.op == Op::xor_ && value.type.dtype == DType::boolean &&
                       tree[value.args[1]].op == Op::constant && tree[value.args[1]].number != 0;
  return inverts ? value.args[0] : none;
}

bool fuses_with_branch(const Tree& tree, ValueId id) {
  const Value& value = tree[id];
  if (value.type.dtype != DType::boolean) return false;
  if (negated(tree, id) != none || value.op == Op::all) return true;
  if (tree.isa == Isa::spu) return false;  // its branches cost more than its masks
  const auto compares = [&](ValueId part) {
    return is_comparison(tree[negated(tree, part) != none ? negated(tree, part) : part].op);
  };
  return is_comparison(value.op) || ((value.op == Op::and_ || value.op == Op::or_) &&
                                     compares(value.args[0]) && compares(value.args[1]));
}

ValueUses::ValueUses(const Tree& tree) : needs(tree.values.size()), is_read(tree.variables.size()) {
  Timeline time(tree);
  tree.walk(0, [&](const Statement& statement) { note_statement(tree, statement, needs); });
  // A value comes after its arguments.
  for (auto id = static_cast<ValueId>(tree.values.size()); id-- > 0;) {
    if (time.defined[id] == 0) continue;
    const Value& value = tree[id];
    const bool fused = fuses_with_branch(tree, id);
    for (std::size_t i = 0; i < 3 && value.args[i] != none; ++i) {
      const ValueId arg = value.args[i];
      const bool is_condition =
          (value.op == Op::select && i == 0) || (fused && is_bitwise(value.op) && !needs[id].data);
      needs[arg].data |= !is_condition || (value.op == Op::select && tree.isa == Isa::spu);
      needs[arg].high_bits |= passes_on_high_bits(tree, value, needs[id].high_bits);
      // These may leave their argument's register in use.
      if (fused || value.op == Op::convert || value.op == Op::view || value.op == Op::extract)
        time.last_use[arg] = std::max(time.last_use[arg], time.last_use[id]);
    }
    if (value.op != Op::read) continue;
    is_read[value.number] = true;
    const VariableInfo& variable = tree.variables[value.number];
    const std::vector<int>& times = time.assignments[value.number];
    const auto next = std::ranges::upper_bound(times, time.defined[id]);
    // A raw branch may repeat any stretch of code.
    needs[id].snapshot = tree.has_raw_branches || variable.named_by_raw_code ||
                         variable.pinned != none || time.set_by_call[value.number] ||
                         (next != times.end() && *next < time.last_use[id]);
  }
}

}  // namespace synth::codegen

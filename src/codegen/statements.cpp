// The Selector's handling of statements and control flow.
#include <algorithm>
#include <utility>

#include "codegen/selector.hpp"

namespace synth::codegen {

using namespace kernel;

void Selector::branch(ValueId condition, bool wanted, Label target) {
  if (const auto known = tree.uniform(condition)) {
    if ((known->bits != 0) == wanted) jump(target);
    return;
  }
  const ValueId opposite = negated(tree, condition);
  opposite != none ? branch(opposite, !wanted, target) : branch_on(condition, wanted, target);
}

/// Among generated code, numeric displacements become labels so that liveness can follow them.
void Selector::select_raw(const Raw& run) {
  const auto each_displacement = [&](const RawWords::Whole& whole, auto visit) {
    const Instruction& instruction = whole.instruction;
    for (std::size_t i = 0; tree.is_generated() && i < instruction.row().arity; ++i) {
      if (instruction.row().fields[i]->role == isa::Role::relative && !instruction.is_symbol(i))
        visit(i, whole.index + instruction.operand(i) / 4);
    }
  };
  std::map<int, Label> targets;
  for (const RawWords::Whole& whole : tree.raw.whole_in(run)) {
    each_displacement(whole, [&](std::size_t /*operand*/, int target) {
      targets.try_emplace(target, code.new_label());
    });
  }
  int done = run.first;
  auto next_target = targets.begin();
  const auto copy_words = [&](int end) {
    output_->push_back({.run = {done, end - done}});
    done = end;
  };
  const auto advance_to = [&](int end) {
    for (; next_target != targets.end() && next_target->first <= end; ++next_target) {
      copy_words(next_target->first);
      bind(next_target->second);
    }
    if (end > done) copy_words(end);
  };
  for (const RawWords::Whole& whole : tree.raw.whole_in(run)) {
    advance_to(whole.index);
    where_ = tree.raw.lines[done++];
    Item& item = emit(whole.instruction);
    item.raw = true;
    each_displacement(whole, [&](std::size_t operand, int target) {
      item.instruction->rename(operand, targets[target].id);
    });
  }
  advance_to(run.first + run.count);
}

void Selector::select_seldom(const If& branch) {
  const Label aside = code.new_label();
  const Label back = code.new_label();
  this->branch(branch.condition, false, aside);
  select(branch.body);
  bind(back);
  std::vector<Item> items;
  auto* const output = std::exchange(output_, &items);
  const int depth = std::exchange(depth_, 0);
  bind(aside);
  select(branch.otherwise);
  jump(back);
  depth_ = depth;
  output_ = output;
  seldom_.insert(seldom_.end(), items.begin(), items.end());
}

void Selector::place_seldom_code() {
  if (seldom_.empty()) return;
  const Label past = code.new_label();
  jump(past);
  output_->insert(output_->end(), seldom_.begin(), seldom_.end());
  seldom_.clear();
  bind(past);
}

void Selector::select_if(const If& branch) {
  if (branch.kind == If::Kind::seldom_fails) return select_seldom(branch);
  const std::vector<Statement>& body = tree.blocks[branch.body];
  const auto* leave = body.size() == 1 ? std::get_if<Jump>(&body[0].what) : nullptr;
  const Label otherwise = code.new_label();
  const Label end = code.new_label();
  if (leave != nullptr) {
    this->branch(branch.condition, true, {code.owner, leave->label});
  } else {
    this->branch(branch.condition, false, otherwise);
    select(branch.body);
    if (branch.otherwise != none) jump(end);
    bind(otherwise);
  }
  if (branch.otherwise == none) return;
  select(branch.otherwise);
  bind(end);
}

/// The condition goes last, so that a trip takes one branch.
void Selector::select_while(const While& loop) {
  const Label top = code.new_label();
  const Label condition = code.new_label();
  jump(condition);
  enter_loop();
  const std::ptrdiff_t begin = std::ssize(*output_);
  std::ptrdiff_t body = begin;
  bind(condition);
  for (const Statement& statement : tree.blocks[loop.body]) {
    const auto* test = std::get_if<Test>(&statement.what);
    select(statement);
    if (test == nullptr) continue;
    branch(test->condition, true, top);
    body = std::ssize(*output_);
    bind(top);
  }
  leave_loop();
  std::rotate(output_->begin() + begin, output_->begin() + body, output_->end());
}

/// Its constants stay inside, or those of all subroutines would be live everywhere.
void Selector::select_subroutine(const Subroutine& subroutine) {
  const Label after = code.new_label();
  SubroutineCode& own = subroutines_[subroutine.number] = {code.new_label()};
  output_ = &code.items;
  jump(after);
  enter_loop();
  bind(own.entry);
  output_->back().flow = Flow::entry;
  output_->back().subroutine = subroutine.number;
  const Reg return_address = enter_subroutine(own);
  select_outermost(subroutine.body);
  leave_subroutine(return_address);
  output_->back().flow = Flow::exit;
  leave_loop();
  bind(after);
}

void Selector::select_return(const Return& result, bool is_last) {
  for (std::size_t i = 0; i < result.values.size(); ++i) {
    const Reg value = reg(result.values[i]);
    if (results_.size() == i) results_.push_back(fresh(value.kind));
    copy(results_[i], value);
  }
  if (!is_last) jump(end_);
}

void Selector::select(const Statement& statement) {
  where_ = statement.where;
  space_ = statement.space;
  std::visit(Overloaded{
                 [&](const Define& s) { define(s.value); },
                 [&](const Assign& s) { copy(code.symbol(s.variable), reg(s.value)); },
                 [&](const Store& s) { store(s); },
                 [&](const Check& s) { check(s); },
                 [&](const Raw& s) { select_raw(s); },
                 [&](const Bind& s) {
                   bind({code.owner, s.label});
                 },
                 [&](const Jump& s) {
                   jump({code.owner, s.label});
                 },
                 [&](const WriteChannel& /*s*/) { communicate(statement); },
                 [&](const Order& /*s*/) { communicate(statement); },
                 [&](const Return& s) { select_return(s, &statement == &tree.blocks[0].back()); },
                 [&](const If& s) { select_if(s); },
                 [&](const While& s) { select_while(s); },
                 [](const Test& /*s*/) {},
                 [&](const Subroutine& s) { select_subroutine(s); },
                 [&](const Call& s) {
                   call(subroutines_.at(s.subroutine));
                   output_->back().flow = Flow::call;
                 },
                 [&](const Repeat& s) { repeat(s); },
                 [](const auto& /*s*/) { throw std::logic_error("a statement was not lowered"); },
             },
             statement.what);
}

void Selector::select(BlockId block) {
  for (const Statement& statement : tree.blocks[block]) select(statement);
}

void Selector::select_outermost(BlockId block) {
  for (const Statement& statement : tree.blocks[block]) {
    output_ = &nested_;
    select(statement);
    place_seldom_code();
    code.items.insert(code.items.end(), nested_.begin(), nested_.end());
    nested_.clear();
    constants_.clear();
    output_ = &code.items;
  }
}

}  // namespace synth::codegen

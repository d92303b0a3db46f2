// Who reads each value of a Function.
#pragma once

#include <utility>

#include "jit/ir.hpp"

namespace synth::jit::x86 {

/// Calls `visit(user, list)` on each instruction. Conditions, and what edges write or pass on, come
/// as the `exit_if`, `set` and `copy` instructions that would do the same.
void for_each_user(Function& f, auto visit) {
  using List = const std::vector<Ref>*;
  const auto test = [&](const Condition& c, List list) {
    visit(Instr{Form::exit_if, c.op, c.lane, false, {c.a, c.b, none}}, list);
  };
  const auto leave = [&](const Edge& edge) {
    for (const Write& write : edge.writes)
      visit(Instr{.form = Form::set, .args = {write.value, none, none}, .number = write.slot},
            &edge.code);
    for (const Ref arg : edge.args)
      visit(Instr{.form = Form::copy, .args = {arg, none, none}}, &edge.code);
    visit(Instr{.form = Form::copy, .args = {edge.pc, none, none}}, &edge.code);
  };
  for_each_list(f, [&](const std::vector<Ref>& list) {
    for (const Ref ref : list) {
      visit(f[ref], &list);
      if (f[ref].form == Form::detour) test(f.detours.at(f[ref].number), &list);
      if (f[ref].form == Form::exit_if) leave(f.exits[f[ref].number]);
    }
  });
  for (const Block& block : f.blocks) {
    if (block.condition) test(*block.condition, &block.code);
    leave(block.taken);
    leave(block.next);
  }
}

inline bool is_mask(const Instr& instr) {
  return instr.form == Form::primitive && instr.vector && prim::is_comparison(instr.op);
}

/// By value: whether it has one use, in its own list.
inline std::vector<bool> find_private_values(Function& f) {
  std::vector<const std::vector<Ref>*> homes(f.instrs.size());
  for_each_list(f, [&](const std::vector<Ref>& list) {
    for (const Ref ref : list) homes[ref] = &list;
  });
  std::vector<bool> is_private(f.instrs.size());
  for_each_user(f, [&](const Instr& user, const std::vector<Ref>* list) {
    for (const Ref arg : user.args) {
      if (arg != none) is_private[arg] = std::exchange(homes[arg], nullptr) == list;
    }
  });
  return is_private;
}

}  // namespace synth::jit::x86

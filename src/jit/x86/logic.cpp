#include <algorithm>

#include "jit/x86/features.hpp"
#include "jit/x86/passes.hpp"
#include "jit/x86/uses.hpp"

namespace synth::jit::x86 {
namespace {

bool is_bitwise(const Instr& instr) {
  return instr.form == Form::logic || (instr.form == Form::primitive && instr.vector &&
                                       instr.op >= Op::and_ && instr.op <= Op::select);
}

/// Works out the truth table of an instruction, with one of its operands opened up.
class Merger {
 public:
  Merger(const Function& f, Ref opened) : f_(f), opened_(opened) {}

  int table_of(const Instr& instr) {
    const int a = operand(instr.args[0]);
    const int b = operand(instr.args[1]);
    const int c = operand(instr.args[2]);
    if (instr.form == Form::logic) return apply_truth_table(instr.number, a, b, c);
    switch (instr.op) {
      case Op::and_: return a & b;
      case Op::or_: return a | b;
      case Op::xor_: return a ^ b;
      case Op::and_not: return a & ~b;
      default: return (a & b) | (~a & c);
    }
  }

  std::vector<Ref> leaves;

 private:
  int operand(Ref ref) {
    if (ref == none) return 0;
    if (ref == opened_) return table_of(f_[ref]);
    if (f_[ref].form == Form::constant && f_[ref].constant == ~V128{}) return 0xFF;
    if (std::ranges::find(leaves, ref) == leaves.end()) leaves.push_back(ref);
    return truth_columns[(std::ranges::find(leaves, ref) - leaves.begin()) % 3];
  }

  const Function& f_;
  Ref opened_;
};

bool merge(Function& f, Ref ref, Ref opened) {
  Merger merger(f, opened);
  const int table = merger.table_of(f[ref]);
  if (merger.leaves.empty() || merger.leaves.size() > 3) return false;
  Instr& instr = f.instrs[ref];
  instr.form = Form::logic;
  instr.number = table;
  instr.args.fill(none);
  std::ranges::copy(merger.leaves, instr.args.begin());
  return true;
}

}  // namespace

void merge_logic(Function& function) {
  if (!has_avx512()) return;
  const std::vector<bool> is_private = find_private_values(function);
  std::vector<bool> merged(function.instrs.size());
  const auto can_merge = [&](const Instr& instr) {
    const bool blends = instr.is(Op::select) && function.vector_size == 64 &&
                        is_private[instr.args[0]] && is_mask(function[instr.args[0]]);
    return is_bitwise(instr) && !blends;
  };
  for_each_list(function, [&](std::vector<Ref>& list) {
    for (const Ref ref : list) {
      if (!can_merge(function[ref])) continue;
      for (const Ref arg : std::array(function[ref].args)) {
        if (arg != none && is_private[arg] && can_merge(function[arg]) &&
            function[arg].size == function[ref].size)
          merged[arg] = merge(function, ref, arg);
      }
    }
    std::erase_if(list, [&](Ref ref) { return merged[ref]; });
  });
}

}  // namespace synth::jit::x86

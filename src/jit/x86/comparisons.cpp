// Comparisons that end in the host's flags or in its mask register.
#include <algorithm>

#include "jit/x86/operands.hpp"

namespace synth::jit::x86 {

namespace Inst = ax::Inst;

asmjit::Imm comparison_predicate(const Instr& comparison) {
  constexpr std::array of_floats{ax::VCmpImm::kEQ_OQ, ax::VCmpImm::kNEQ_UQ, ax::VCmpImm::kGT_OQ,
                                 ax::VCmpImm::kGE_OQ};
  constexpr std::array of_integers{ax::VPCmpImm::kEQ, ax::VPCmpImm::kNE, ax::VPCmpImm::kGT,
                                   ax::VPCmpImm::kGE};
  const int relation = static_cast<int>(comparison.op) - static_cast<int>(Op::eq);
  return prim::is_float(comparison.lane) ? asmjit::Imm(of_floats[relation])
                                         : asmjit::Imm(of_integers[relation]);
}

void Operands::compare_to_mask(const Instr& comparison) {
  constexpr std::array ids{Inst::kIdVpcmpub, Inst::kIdVpcmpuw, Inst::kIdVpcmpud, Inst::kIdVpcmpuq,
                           Inst::kIdVpcmpb,  Inst::kIdVpcmpw,  Inst::kIdVpcmpd,  Inst::kIdVpcmpq,
                           Inst::kIdVcmpps,  Inst::kIdVcmppd};
  const ax::Vec first = in_register(comparison.args[0], vector_scratch, comparison.size);
  a_.emit(ids[static_cast<int>(comparison.lane)], ax::k1, first,
          source(comparison.args[1], comparison.size), comparison_predicate(comparison));
}

void Operands::test_signs(Ref vector) {
  if (f_[vector].folded && f_[vector].form == Form::primitive) {
    compare_to_mask(f_[vector]);
  } else if (is_evex()) {
    a_.vpmovb2m(ax::k1, in_register(vector, vector_scratch));
  } else {
    a_.vpmovmskb(scratch.r32(), in_register(vector, vector_scratch));
  }
  is_evex() ? a_.kortestq(ax::k1, ax::k1) : a_.test(scratch.r32(), scratch.r32());
}

ax::Vec Operands::as_double(Ref scalar, const ax::Vec& spare) {
  if (f_[scalar].folded && f_[scalar].is(Op::extract))
    return in_register(f_[scalar].args[0], spare).xmm();
  a_.emit(Inst::kIdVmovq, spare, source(scalar));
  return spare;
}

void Operands::compare(const Condition& condition) {
  const auto [op, lane, x, y] = condition;
  if (lane == Lane::f64) {
    const ax::Vec left = as_double(x, vector_scratch);
    a_.vucomisd(left.xmm(), as_double(y, vector_scratch2).xmm());
  } else if (f_[x].folded && f_[x].is(Op::sign_bits)) {
    test_signs(f_[x].args[0]);
  } else {
    const asmjit::Operand right = source_or_immediate(y);
    const bool may_stay = right.isImm() || (right.isReg() && f_[x].form != Form::constant);
    a_.emit(Inst::kIdCmp, may_stay ? source(x) : in_register(x, scratch), right);
  }
}

ax::CondCode Operands::test(const Condition& condition) {
  using ax::CondCode;
  constexpr std::array codes{std::array{CondCode::kE, CondCode::kNE, CondCode::kA, CondCode::kAE},
                             std::array{CondCode::kE, CondCode::kNE, CondCode::kG, CondCode::kGE}};
  const auto [op, lane, x, y] = condition;
  const bool of_floats = lane == Lane::f64;
  const bool are_known = flags_.offset == a_.offset() && flags_.of_floats == of_floats &&
                         std::minmax(x, y) == std::minmax(flags_.a, flags_.b);
  if (!are_known) {
    const bool swaps = f_[x].form == Form::constant && !f_[y].folded;
    flags_ = {swaps ? y : x, swaps ? x : y, of_floats};
    compare({op, lane, flags_.a, flags_.b});
    flags_.offset = a_.offset();
  }
  const CondCode code =
      codes[prim::is_signed(lane) ? 1 : 0][static_cast<int>(op) - static_cast<int>(Op::eq)];
  return flags_.a == x ? code : ax::reverseCond(code);
}

ax::CondCode Operands::test(Ref flag) {
  const Instr& instr = f_[flag];
  if (instr.folded && instr.form == Form::primitive)
    return test({instr.op, instr.lane, instr.args[0], instr.args[1]});
  a_.emit(Inst::kIdCmp, source(flag), 0);
  return ax::CondCode::kNE;
}

}  // namespace synth::jit::x86

// The forms that move data between the 128-bit parts of a vector.
#include "jit/x86/operands.hpp"

namespace synth::jit::x86 {

namespace Inst = ax::Inst;

/// legalize.cpp has dealt with the cuts that need AVX-512.
asmjit::InstId resize_instruction(Lane from, int to) {
  if (prim::is_float(from)) return from == Lane::f32 ? Inst::kIdVcvtps2pd : Inst::kIdVcvtpd2ps;
  using BySize = std::array<asmjit::InstId, 4>;
  constexpr std::array<BySize, 8> ids{{
      {0, Inst::kIdVpmovzxbw, Inst::kIdVpmovzxbd, Inst::kIdVpmovzxbq},
      {Inst::kIdVpmovwb, 0, Inst::kIdVpmovzxwd, Inst::kIdVpmovzxwq},
      {Inst::kIdVpmovdb, Inst::kIdVpmovdw, 0, Inst::kIdVpmovzxdq},
      {Inst::kIdVpmovqb, Inst::kIdVpmovqw, Inst::kIdVpmovqd, 0},
      {0, Inst::kIdVpmovsxbw, Inst::kIdVpmovsxbd, Inst::kIdVpmovsxbq},
      {Inst::kIdVpmovwb, 0, Inst::kIdVpmovsxwd, Inst::kIdVpmovsxwq},
      {Inst::kIdVpmovdb, Inst::kIdVpmovdw, 0, Inst::kIdVpmovsxdq},
      {Inst::kIdVpmovqb, Inst::kIdVpmovqw, Inst::kIdVpmovqd, 0},
  }};
  return ids[static_cast<int>(from)][std::countr_zero(static_cast<unsigned>(to))];
}

void emit_rearrangement(ax::Assembler& a, Operands& operands, const Function& f, Ref ref) {
  const Instr& instr = f[ref];
  const bool is_evex = operands.is_evex();
  const ax::Vec target = operands.vector_target(ref);
  const bool keeps_size = instr.form == Form::with_part || instr.form == Form::slide;
  const ax::Vec x =
      operands.in_register(instr.args[0], vector_scratch2, keeps_size ? instr.size : 16);
  const auto second = [&](int size) {
    return operands.in_register(instr.args[1], vector_scratch3, size);
  };
  if (instr.form == Form::part && instr.number == 0) return operands.finish(ref, x.xmm());
  const ax::Vec whole = sized(x, instr.size);
  switch (instr.form) {
    case Form::spread:
      is_evex ? a.vshufi32x4(target, whole, whole, 0)
              : a.vinserti128(target.ymm(), x.ymm(), x.xmm(), 1);
      break;
    case Form::part:
      a.emit(is_evex ? Inst::kIdVextracti32x4 : Inst::kIdVextracti128, target, x, instr.number);
      break;
    case Form::with_part:
      a.emit(is_evex ? Inst::kIdVinserti32x4 : Inst::kIdVinserti128, target, x, second(16),
             instr.number);
      break;
    case Form::slide:
      is_evex ? a.valignq(target, second(instr.size), x, instr.size / 8 - 2)
              : a.emit(Inst::kIdVperm2i128, target, x, second(instr.size), 0x21);
      break;
    default: a.emit(resize_instruction(instr.lane, instr.number), target, x);
  }
  operands.finish(ref, target);
}

}  // namespace synth::jit::x86

// Primitives with a vector result. legalize.cpp has left only those that are handled here.
#include "jit/x86/features.hpp"
#include "jit/x86/operands.hpp"

namespace synth::jit::x86 {
namespace {

namespace Inst = ax::Inst;

class VectorEmitter {
 public:
  VectorEmitter(ax::Assembler& a, Operands& operands, const Function& f, Ref ref)
      : a_(a),
        o_(operands),
        f_(f),
        instr_(f[ref]),
        x_(instr_.args[0]),
        y_(instr_.args[1]),
        z_(instr_.args[2]),
        single_(instr_.lane == Lane::f32),
        target_(operands.vector_target(ref)) {}

  /// Returns the register that holds the result.
  ax::Xmm emit() {
    const Op op = instr_.op;
    if (prim::is_float(instr_.lane) && prim::is_comparison(op)) {
      constexpr std::array predicates{ax::VCmpImm::kEQ_OQ, ax::VCmpImm::kNEQ_UQ,
                                      ax::VCmpImm::kGT_OQ, ax::VCmpImm::kGE_OQ};
      return into(single_ ? Inst::kIdVcmpps : Inst::kIdVcmppd, first(), o_.source(y_),
                  asmjit::Imm(predicates[static_cast<int>(op) - static_cast<int>(Op::eq)]));
    }
    if (const asmjit::InstId id = shift_instruction(op, instr_.lane); id != 0) {
      if (const auto count = uniform_count(f_[y_], instr_.lane)) return into(id, first(), *count);
    }
    switch (op) {
      case Op::splat: return splat();
      case Op::and_not:
        return into(Inst::kIdVpandn, o_.in_register(y_, vector_scratch), o_.source(x_));
      case Op::select:
        start_with(x_);
        return into(Inst::kIdVpternlogd, o_.in_register(y_, vector_scratch2), o_.source(z_), 0xCA);
      case Op::fma: return fma();
      case Op::sqrt: return into(single_ ? Inst::kIdVsqrtps : Inst::kIdVsqrtpd, o_.source(x_));
      case Op::to_double: return into(Inst::kIdVcvtps2pd, first());
      case Op::to_single:
        into(Inst::kIdVcvtpd2ps, first());
        return into(Inst::kIdVmovddup, target_);
      case Op::to_float: return into(Inst::kIdVcvtdq2ps, o_.source(x_));
      case Op::from_integer:
        into(Inst::kIdVpxor, target_, target_);  // or the conversion would wait for the old value
        into(Inst::kIdVcvtsi2sd, target_, o_.source(x_));
        return into(Inst::kIdVmovddup, target_);
      case Op::round_nearest: return round(ax::RoundImm::kNearest);
      case Op::round_to_zero: return round(ax::RoundImm::kTrunc);
      case Op::round_up: return round(ax::RoundImm::kUp);
      case Op::round_down: return round(ax::RoundImm::kDown);
      case Op::leading_zeros: return into(lane_instruction(op, instr_.lane), o_.source(x_));
      default: return into(lane_instruction(op, instr_.lane), first(), o_.source(y_));
    }
  }

 private:
  ax::Xmm first() { return o_.in_register(x_, vector_scratch); }

  ax::Xmm into(asmjit::InstId id, const auto&... sources) {
    a_.emit(id, target_, sources...);
    return target_;
  }

  /// For an instruction that overwrites its first operand.
  void start_with(Ref ref) {
    const auto in_target = [&](Ref arg) { return arg != ref && o_.source(arg) == target_; };
    if (std::ranges::any_of(instr_.args, in_target)) target_ = vector_scratch;
    o_.move(target_, ref);
  }

  ax::Xmm fma() {
    if (o_.source(y_) == target_) std::swap(x_, y_);
    if (o_.source(x_) == target_) {
      return into(single_ ? Inst::kIdVfmadd213ps : Inst::kIdVfmadd213pd,
                  o_.in_register(y_, vector_scratch2), o_.source(z_));
    }
    o_.move(target_, z_);
    return into(single_ ? Inst::kIdVfmadd231ps : Inst::kIdVfmadd231pd,
                o_.in_register(x_, vector_scratch2), o_.source(y_));
  }

  ax::Xmm round(ax::RoundImm direction) {
    return into(single_ ? Inst::kIdVroundps : Inst::kIdVroundpd, o_.source(x_),
                asmjit::Imm(direction | ax::RoundImm::kSuppress));
  }

  ax::Xmm splat() {
    constexpr std::array ids{Inst::kIdVpbroadcastb, Inst::kIdVpbroadcastw, Inst::kIdVpbroadcastd,
                             Inst::kIdVpbroadcastq};
    into(Inst::kIdVmovq, o_.source(x_));
    return into(ids[std::countr_zero(static_cast<unsigned>(prim::size_of(instr_.lane)))], target_);
  }

  ax::Assembler& a_;
  Operands& o_;
  const Function& f_;
  const Instr& instr_;
  Ref x_;
  Ref y_;
  Ref z_;
  bool single_;
  ax::Xmm target_;
};

}  // namespace

void emit_vector(ax::Assembler& a, Operands& operands, const Function& f, Ref ref) {
  operands.finish(ref, VectorEmitter(a, operands, f, ref).emit());
}

}  // namespace synth::jit::x86

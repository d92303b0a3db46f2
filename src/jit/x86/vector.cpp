// Primitives with a vector result. legalize.cpp has left only those that are handled here.
#include "jit/x86/features.hpp"
#include "jit/x86/operands.hpp"

namespace synth::jit::x86 {
namespace {

namespace Inst = ax::Inst;

asmjit::InstId evex_form(asmjit::InstId id) {
  switch (id) {
    case Inst::kIdVpand: return Inst::kIdVpandd;
    case Inst::kIdVpandn: return Inst::kIdVpandnd;
    case Inst::kIdVpor: return Inst::kIdVpord;
    case Inst::kIdVpxor: return Inst::kIdVpxord;
    case Inst::kIdVroundps: return Inst::kIdVrndscaleps;
    case Inst::kIdVroundpd: return Inst::kIdVrndscalepd;
    default: return id;
  }
}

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
  ax::Vec emit() {
    const Op op = instr_.op;
    if (prim::is_comparison(op) && (prim::is_float(instr_.lane) || o_.is_evex())) return compare();
    if (const asmjit::InstId id = shift_instruction(op, instr_.lane); id != 0) {
      if (const auto count = uniform_count(f_[y_], instr_.lane)) return into(id, first(), *count);
    }
    switch (op) {
      case Op::splat: return splat();
      case Op::and_not: return into(Inst::kIdVpandn, in_register(y_, vector_scratch), source(x_));
      case Op::select: return select();
      case Op::fma: return fma();
      case Op::sqrt: return into(single_ ? Inst::kIdVsqrtps : Inst::kIdVsqrtpd, source(x_));
      case Op::to_double: return into(Inst::kIdVcvtps2pd, first());
      case Op::to_single:
        into(Inst::kIdVcvtpd2ps, first());
        return into(Inst::kIdVmovddup, target_);
      case Op::to_float: return into(Inst::kIdVcvtdq2ps, source(x_));
      case Op::from_integer:
        into(Inst::kIdVpxor, target_, target_);  // or the conversion would wait for the old value
        into(Inst::kIdVcvtsi2sd, target_, source(x_));
        return into(Inst::kIdVmovddup, target_);
      case Op::round_nearest: return round(ax::RoundImm::kNearest);
      case Op::round_to_zero: return round(ax::RoundImm::kTrunc);
      case Op::round_up: return round(ax::RoundImm::kUp);
      case Op::round_down: return round(ax::RoundImm::kDown);
      case Op::leading_zeros: return into(lane_instruction(op, instr_.lane), source(x_));
      default: return into(lane_instruction(op, instr_.lane), first(), source(y_));
    }
  }

 private:
  asmjit::Operand source(Ref ref) { return o_.source(ref, instr_.size); }
  ax::Vec in_register(Ref ref, const ax::Vec& spare) {
    return o_.in_register(ref, spare, instr_.size);
  }

  ax::Vec compare() {
    const int relation = static_cast<int>(instr_.op) - static_cast<int>(Op::eq);
    constexpr std::array of_floats{ax::VCmpImm::kEQ_OQ, ax::VCmpImm::kNEQ_UQ, ax::VCmpImm::kGT_OQ,
                                   ax::VCmpImm::kGE_OQ};
    constexpr std::array of_integers{ax::VPCmpImm::kEQ, ax::VPCmpImm::kNE, ax::VPCmpImm::kGT,
                                     ax::VPCmpImm::kGE};
    constexpr std::array ids{Inst::kIdVpcmpub, Inst::kIdVpcmpuw, Inst::kIdVpcmpud, Inst::kIdVpcmpuq,
                             Inst::kIdVpcmpb,  Inst::kIdVpcmpw,  Inst::kIdVpcmpd,  Inst::kIdVpcmpq,
                             Inst::kIdVcmpps,  Inst::kIdVcmppd};
    constexpr std::array to_mask{Inst::kIdVpmovm2b, Inst::kIdVpmovm2w, Inst::kIdVpmovm2d,
                                 Inst::kIdVpmovm2q};
    const asmjit::InstId id = ids[static_cast<int>(instr_.lane)];
    const asmjit::Imm predicate = prim::is_float(instr_.lane) ? asmjit::Imm(of_floats[relation])
                                                              : asmjit::Imm(of_integers[relation]);
    if (!o_.is_evex()) return into(id, first(), source(y_), predicate);
    a_.emit(id, ax::k1, first(), source(y_), predicate);
    return into(to_mask[std::countr_zero(static_cast<unsigned>(prim::size_of(instr_.lane)))],
                ax::k1);
  }

  ax::Vec first() { return in_register(x_, vector_scratch); }

  ax::Vec into(asmjit::InstId id, const auto&... sources) {
    a_.emit(o_.is_evex() ? evex_form(id) : id, target_, sources...);
    return target_;
  }

  /// Its first operand is also its result, and the truth table says which one that is.
  ax::Vec select() {
    const auto with = [&](Ref second, Ref third, int table) {
      return into(Inst::kIdVpternlogd, in_register(second, vector_scratch2), source(third), table);
    };
    if (source(y_) == target_) return with(x_, z_, 0xE2);
    if (source(z_) == target_) return with(x_, y_, 0xB8);
    o_.move(target_, x_);
    return with(y_, z_, 0xCA);
  }

  ax::Vec fma() {
    if (source(y_) == target_) std::swap(x_, y_);
    if (source(x_) == target_) {
      return into(single_ ? Inst::kIdVfmadd213ps : Inst::kIdVfmadd213pd,
                  in_register(y_, vector_scratch2), source(z_));
    }
    o_.move(target_, z_);
    return into(single_ ? Inst::kIdVfmadd231ps : Inst::kIdVfmadd231pd,
                in_register(x_, vector_scratch2), source(y_));
  }

  ax::Vec round(ax::RoundImm direction) {
    return into(single_ ? Inst::kIdVroundps : Inst::kIdVroundpd, source(x_),
                asmjit::Imm(direction | ax::RoundImm::kSuppress));
  }

  ax::Vec splat() {
    constexpr std::array ids{Inst::kIdVpbroadcastb, Inst::kIdVpbroadcastw, Inst::kIdVpbroadcastd,
                             Inst::kIdVpbroadcastq};
    into(Inst::kIdVmovq, source(x_));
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
  ax::Vec target_;
};

}  // namespace

void emit_vector(ax::Assembler& a, Operands& operands, const Function& f, Ref ref) {
  operands.finish(ref, VectorEmitter(a, operands, f, ref).emit());
}

}  // namespace synth::jit::x86

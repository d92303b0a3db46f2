// Primitives with a vector result. legalize.cpp has left only those that are handled here.
#include <algorithm>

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
    if (instr_.form == Form::logic) return logic(instr_.number);
    if (instr_.form == Form::word_product) return into(Inst::kIdVpmuludq, first(), source(y_));
    if (prim::is_comparison(op) && (prim::is_float(instr_.lane) || o_.is_evex())) return compare();
    if (const asmjit::InstId id = shift_instruction(op, instr_.lane); id != 0) {
      if (const auto count = uniform_count(f_[y_], instr_.lane)) return into(id, first(), *count);
    }
    switch (op) {
      case Op::splat: return splat();
      case Op::and_not: return into(Inst::kIdVpandn, in_register(y_, vector_scratch), source(x_));
      case Op::select:
        if (!has_avx512())
          return into(Inst::kIdVpblendvb, in_register(z_, vector_scratch2), source(y_), first());
        return f_[x_].folded && f_[x_].form == Form::primitive ? blend() : logic(0xCA);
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
    constexpr std::array to_mask{Inst::kIdVpmovm2b, Inst::kIdVpmovm2w, Inst::kIdVpmovm2d,
                                 Inst::kIdVpmovm2q};
    if (!o_.is_evex()) {
      return into(single_ ? Inst::kIdVcmpps : Inst::kIdVcmppd, first(), source(y_),
                  comparison_predicate(instr_));
    }
    o_.compare_to_mask(instr_);
    return into(to_mask[std::countr_zero(static_cast<unsigned>(prim::size_of(instr_.lane)))],
                ax::k1);
  }

  ax::Vec first() { return in_register(x_, vector_scratch); }

  ax::Vec into(asmjit::InstId id, const auto&... sources) {
    a_.emit(o_.is_evex() ? evex_form(id) : id, target_, sources...);
    return target_;
  }

  ax::Vec blend() {
    constexpr std::array ids{Inst::kIdVpblendmb, Inst::kIdVpblendmw, Inst::kIdVpblendmd,
                             Inst::kIdVpblendmq};
    o_.compare_to_mask(f_[x_]);
    const ax::Vec otherwise = in_register(z_, vector_scratch);
    a_.k(ax::k1);
    return into(ids[std::countr_zero(static_cast<unsigned>(prim::size_of(f_[x_].lane)))], otherwise,
                source(y_));
  }

  /// The instruction's first operand is also its result, and only its last can be in memory.
  ax::Vec logic(int table) {
    std::array<int, 3> order{0, 1, 2};
    const auto arg = [&](int i) { return instr_.args[i] != none ? instr_.args[i] : x_; };
    std::ranges::stable_sort(order, {}, [&](int i) {
      return source(arg(i)) == target_ ? 0 : source(arg(i)).isReg() ? 1 : 2;
    });
    if (source(arg(order[0])) != target_ && source(arg(order[1])).isMem())
      std::swap(order[0], order[1]);
    std::array<int, 3> columns{};
    for (std::size_t i = 0; i < order.size(); ++i) columns[order[i]] = truth_columns[i];
    o_.move(target_, arg(order[0]));
    return into(Inst::kIdVpternlogd, in_register(arg(order[1]), vector_scratch2),
                source(arg(order[2])),
                apply_truth_table(table, columns[0], columns[1], columns[2]));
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
    into(Inst::kIdVmovq, source(x_));
    return into(broadcast_instruction(instr_.lane), target_);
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

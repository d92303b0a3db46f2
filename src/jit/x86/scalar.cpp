// Primitives with a scalar result.
#include <stdexcept>

#include "jit/x86/operands.hpp"

namespace synth::jit::x86 {
namespace {

namespace Inst = ax::Inst;

class ScalarEmitter {
 public:
  ScalarEmitter(ax::Assembler& a, Operands& operands, const Function& f, Ref ref)
      : a_(a),
        o_(operands),
        f_(f),
        instr_(f[ref]),
        x_(instr_.args[0]),
        y_(instr_.args[1]),
        signed_(prim::is_signed(instr_.lane)),
        target_(operands.target(ref)) {}

  /// Returns the register that holds the result.
  ax::Gp emit() {
    if (prim::is_comparison(instr_.op)) {
      const ax::CondCode holds = o_.test({instr_.op, instr_.lane, x_, y_});
      o_.keeping_flags([&] {
        a_.set(holds, scratch.r8());
        a_.movzx(target_.r32(), scratch.r8());
      });
      return target_;
    }
    switch (instr_.op) {
      case Op::add: return add();
      case Op::sub: return binary(Inst::kIdSub);
      case Op::mul: return binary(Inst::kIdImul);
      case Op::and_: return binary(Inst::kIdAnd);
      case Op::or_: return binary(Inst::kIdOr);
      case Op::xor_: return binary(Inst::kIdXor);
      case Op::and_not: return into(Inst::kIdAndn, o_.in_register(y_, scratch2), o_.source(x_));
      case Op::mul_high:
        o_.move(ax::rax, x_);
        a_.emit(signed_ ? Inst::kIdImul : Inst::kIdMul, o_.source(y_));
        return ax::rdx;
      case Op::div: return divide();
      case Op::min:
      case Op::max: return extreme();
      case Op::select: return choose(o_.test(x_), y_, instr_.args[2]);
      case Op::shl: return shift(Inst::kIdShl, Inst::kIdShlx);
      case Op::shr:
        return signed_ ? shift(Inst::kIdSar, Inst::kIdSarx) : shift(Inst::kIdShr, Inst::kIdShrx);
      case Op::rotl: return rotate();
      case Op::leading_zeros: return into(Inst::kIdLzcnt, o_.source(x_));
      case Op::byte_swap: o_.move(target_, x_); return into(Inst::kIdBswap);
      case Op::to_integer: return into(Inst::kIdVcvttsd2si, o_.in_register(x_, vector_scratch));
      case Op::extend: return extend();
      case Op::extract: return extract();
      case Op::sign_bits: return sign_bits();
      default: throw std::logic_error("no x86 code for a scalar primitive");
    }
  }

 private:
  ax::Gp into(asmjit::InstId id, const auto&... sources) {
    a_.emit(id, target_, sources...);
    return target_;
  }

  ax::Gp binary(asmjit::InstId id) {
    asmjit::Operand x = o_.source_or_immediate(x_);
    asmjit::Operand y = o_.source_or_immediate(y_);
    if (y == target_ && id != Inst::kIdSub) std::swap(x, y);
    const bool needs_target = y == target_ || (y.isMem() && y.as<ax::Mem>().hasBaseReg() &&
                                               y.as<ax::Mem>().baseId() == target_.id());
    if (needs_target && x != target_) target_ = scratch;
    o_.move(target_, x, false);
    return into(id, y);
  }

  ax::Gp add() {
    if (f_[y_].folded) return binary(Inst::kIdAdd);
    const asmjit::Operand x = o_.source_or_immediate(x_);
    const asmjit::Operand y = o_.source_or_immediate(y_);
    if (!x.isReg() || y.isMem() || x == target_ || y == target_) return binary(Inst::kIdAdd);
    if (y.isReg()) return into(Inst::kIdLea, ax::ptr(x.as<ax::Gp>(), y.as<ax::Gp>()));
    return into(Inst::kIdLea, ax::ptr(x.as<ax::Gp>(), y.as<asmjit::Imm>().valueAs<s32>()));
  }

  ax::Gp choose(ax::CondCode holds, Ref first, Ref otherwise) {
    if (o_.source_or_immediate(first) == target_) {
      std::swap(first, otherwise);
      holds = ax::negateCond(holds);
    }
    o_.move(target_, otherwise);
    return into(Inst::cmovccFromCond(holds), o_.source(first));
  }

  ax::Gp divide() {
    const asmjit::Label done = a_.newLabel();
    const asmjit::Label general = a_.newLabel();
    const asmjit::Operand divisor = o_.source(y_);
    a_.xor_(ax::eax, ax::eax);
    a_.emit(Inst::kIdCmp, divisor, 0);
    a_.je(done);
    o_.move(ax::rax, x_);
    if (signed_) {
      a_.emit(Inst::kIdCmp, divisor, -1);
      a_.jne(general);
      a_.neg(ax::rax);
      a_.jno(done);
      a_.xor_(ax::eax, ax::eax);
      a_.jmp(done);
      a_.bind(general);
      a_.cqo();
    } else {
      a_.xor_(ax::edx, ax::edx);
    }
    a_.emit(signed_ ? Inst::kIdIdiv : Inst::kIdDiv, divisor);
    a_.bind(done);
    return ax::rax;
  }

  ax::Gp extreme() {
    const ax::CondCode greater = o_.test({Op::gt, instr_.lane, x_, y_});
    return instr_.op == Op::max ? choose(greater, x_, y_) : choose(greater, y_, x_);
  }

  ax::Gp shift(asmjit::InstId by_constant, asmjit::InstId by_register) {
    if (f_[y_].form != Form::constant)
      return into(by_register, o_.source(x_), o_.in_register(y_, scratch2));
    o_.move(target_, x_);
    return into(by_constant, f_[y_].scalar() % 64);
  }

  ax::Gp rotate() {
    if (f_[y_].form == Form::constant)
      return into(Inst::kIdRorx, o_.source(x_), (0 - f_[y_].scalar()) % 64);
    o_.move(scratch2, y_);
    a_.emit(Inst::kIdShlx, scratch, o_.source(x_), scratch2);
    a_.neg(scratch2);
    a_.emit(Inst::kIdShrx, scratch2, o_.source(x_), scratch2);
    a_.or_(scratch, scratch2);
    return scratch;
  }

  ax::Gp extend() {
    const ax::Gp x = o_.in_register(x_, scratch);
    const int size = prim::size_of(instr_.lane);
    if (size < 4)
      return into(signed_ ? Inst::kIdMovsx : Inst::kIdMovzx, size == 1 ? ax::Gp(x.r8()) : x.r16());
    if (signed_) return into(Inst::kIdMovsxd, x.r32());
    a_.mov(target_.r32(), x.r32());
    return target_;
  }

  ax::Gp sign_bits() {
    const ax::Vec x = o_.in_register(x_, vector_scratch);
    if (o_.is_evex()) a_.vpmovb2m(ax::k1, x);
    o_.is_evex() ? a_.kmovq(target_, ax::k1) : a_.vpmovmskb(target_.r32(), x);
    return target_;
  }

  ax::Gp extract() {
    constexpr std::array ids{Inst::kIdVpextrb, Inst::kIdVpextrw, Inst::kIdVpextrd,
                             Inst::kIdVpextrq};
    const auto size = static_cast<unsigned>(prim::size_of(instr_.lane));
    const ax::Gp target = size == 8 ? target_ : target_.r32();
    const ax::Vec x = o_.in_register(x_, vector_scratch);
    const u32 lane = f_[y_].constant.words[0];
    if (lane == 0 && size >= 4) {
      a_.emit(size == 8 ? Inst::kIdVmovq : Inst::kIdVmovd, target, x);
    } else {
      a_.emit(ids[std::countr_zero(size)], target, x, lane);
    }
    return target_;
  }

  ax::Assembler& a_;
  Operands& o_;
  const Function& f_;
  const Instr& instr_;
  Ref x_;
  Ref y_;
  bool signed_;
  ax::Gp target_;
};

}  // namespace

void emit_scalar(ax::Assembler& a, Operands& operands, const Function& f, Ref ref) {
  operands.finish(ref, ScalarEmitter(a, operands, f, ref).emit());
}

}  // namespace synth::jit::x86

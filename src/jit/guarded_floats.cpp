// Guest floating point on host instructions. Each result is checked, and the shared exact code
// takes over where the host's could differ in value or in flags.
#include "jit/ir_machine.hpp"
#include "semantics/exact_number.hpp"

namespace synth::jit {
namespace {

namespace p = prim;
namespace slot = machine::slot;
using p::all;
using semantics::FloatKind;
using semantics::FloatOp;
using semantics::SpuFloatOp;

V128 exact_ppe_result(machine::State& state, int code, V128 a, V128 b, V128 c) {
  const auto low = [](V128 x) { return x.lanes<u64>()[0]; };
  // Exceptions are disabled in translated code, so there is always a result.
  return V128::all(
      semantics::ppe_arithmetic(state, FloatKind::from(code), low(a), low(b), low(c)).value_or(0));
}

template <class T>
V128 signs() {
  return all<T>(-0.0);
}

template <class T>
Vec host_result(FloatOp op, const Vec& a, const Vec& b, const Vec& c) {
  switch (op) {
    case FloatOp::add: return p::add<T>(a, b);
    case FloatOp::sub: return p::sub<T>(a, b);
    case FloatOp::mul: return p::mul<T>(a, b);
    case FloatOp::div: return p::div<T>(a, b);
    case FloatOp::sqrt: return p::sqrt<T>(a);
    case FloatOp::madd: return p::fma<T>(a, b, c);
    case FloatOp::msub: return p::fma<T>(a, b, c ^ signs<T>());
    case FloatOp::nmadd: return p::fma<T>(a, b, c) ^ signs<T>();
    case FloatOp::nmsub: return p::fma<T>(a, b, c ^ signs<T>()) ^ signs<T>();
    default: return p::to_single(a);
  }
}

/// The result where it can have raised nothing but "inexact", and `exact()` elsewhere.
template <class T>
Vec checked(IrMachine& m, FloatOp op, const Vec& result, const std::array<Vec, 3>& operands,
            const Vec& always, auto exact) {
  const Vec size = result & ~signs<T>();
  const Vec not_finite = ~p::ge<T>(all<T>(std::numeric_limits<T>::max()), size) | always;
  // A tiny sum is exact, and a square root is never tiny.
  if (op == FloatOp::add || op == FloatOp::sub || op == FloatOp::sqrt) {
    return m.repair(result, not_finite, exact);
  }
  const Vec tiny = p::ge<T>(all<T>(std::numeric_limits<T>::min()), size);
  return m.repair(result, not_finite | tiny, [&] {
    const auto is_zero = [](const Vec& x) { return p::eq<f64>(x, V128{}); };
    const Vec no_product = is_zero(operands[0]) | is_zero(operands[1]);
    return m.repair(result, not_finite | p::and_not(tiny, no_product), exact);
  });
}

}  // namespace

Vec IrMachine::as_single(const Vec& x) {
  if (const Instr& source = b_[x.in(b_)]; source.is(Op::widen)) return {b_, source.args[0]};
  const Vec size = x & ~signs<f64>();
  const Vec in_range = p::ge<f64>(all<f64>(std::numeric_limits<f32>::max()), size) &
                       p::ge<f64>(size, all<f64>(std::numeric_limits<f32>::min()));
  const Vec short_enough = p::eq<u64>(x & all<u64>((1 << 29) - 1), V128{});
  interpret_if(p::eq(p::sign_bits((in_range & short_enough) | p::eq<u64>(size, V128{})), u64{0}));
  return p::to_single(x);
}

Vec IrMachine::guarded_ppe_result(FloatKind kind, const std::array<Vec, 3>& operands) {
  const auto& [a, b, c] = operands;
  const auto exact = [&] {
    return call(exact_ppe_result, kind.code(), operands[0], operands[1], operands[2]);
  };
  if (kind.op > FloatOp::round) return exact();
  // The host's sticky "inexact" flag stands in for XX, unless VMX code raises it too.
  Vec always;
  if (b_.function().hides_float_flags) {
    const Int status(b_, b_.append({.form = Form::read_fpscr}));
    always = p::eq<u64>(p::splat<u64>(status & semantics::fpscr::XX), V128{});
  }
  if (!kind.single)
    return checked<f64>(*this, kind.op, host_result<f64>(kind.op, a, b, c), operands, always,
                        exact);
  const bool rounding = kind.op == FloatOp::round;
  const Vec x = rounding ? a : as_single(a);
  const Vec y = rounding ? a : as_single(b);
  const Vec z = rounding ? a : as_single(c);
  return p::widen(checked<f32>(*this, kind.op, host_result<f32>(kind.op, x, y, z), operands, always,
                               [&] { return p::narrow(exact()); }));
}

void IrMachine::ppe_arithmetic(FloatKind kind, machine::VecSlot target, const Vec& a, const Vec& b,
                               const Vec& c) {
  if (mode_.unusual_fpscr) return interpret(nullptr);
  const std::array operands{a, b, c};
  if (kind.op > FloatOp::from_integer) {
    // A conversion to integer keeps the result class of the operation before it.
    return interpret(nullptr);
  }
  set(target, guarded_ppe_result(kind, operands));
  set(slot::pending_float, kind.code());
  set(slot::pending_compare, 0);
  for (int i = 0; i < 3; ++i) set(slot::pending_operand(i), operands[i]);
}

std::array<Int, 4> IrMachine::ppe_compare(bool /*ordered*/, const Vec& a, const Vec& b) {
  const auto holds = [](const Vec& mask) { return p::ne(p::sign_bits(mask), u64{0}); };
  interpret_if(holds(p::ne<f64>(a, a) | p::ne<f64>(b, b)));
  const std::array<Int, 4> bits{holds(p::gt<f64>(b, a)), holds(p::gt<f64>(a, b)),
                                holds(p::eq<f64>(a, b)), 0};
  set(slot::pending_compare, bits[0] << 3 | bits[1] << 2 | bits[2] << 1);
  return bits;
}

Vec IrMachine::denormal_lanes(const Vec& x) {
  if (const auto ref = static_cast<std::size_t>(x.in(b_));
      ref < spu_results_.size() && spu_results_[ref])
    return {};
  // Doubling drops the sign, and the bias turns an unsigned range check into a signed one.
  return p::gt<s32>(all<u32>(0x80FFFFFF), p::add<u32>(p::add<u32>(x, x), all<u32>(0x7FFFFFFF)));
}

/// SPU code runs with the host rounding towards zero, which agrees with the SPU as long as the
/// operands and the result are ordinary IEEE numbers.
Vec IrMachine::spu_single(SpuFloatOp op, const Vec& a, const Vec& b, const Vec& c) {
  constexpr std::array host_ops{FloatOp::add,  FloatOp::sub,  FloatOp::mul,
                                FloatOp::madd, FloatOp::msub, FloatOp::madd};
  const Vec result = host_result<f32>(host_ops[static_cast<int>(op)],
                                      op == SpuFloatOp::nmsub ? a ^ signs<f32>() : a, b, c);
  Vec denormals = denormal_lanes(a) | denormal_lanes(b);
  if (op >= SpuFloatOp::madd) denormals = denormals | denormal_lanes(c);
  // Zero, denormal, or from the largest IEEE number up, where an overflow ends.
  const Vec doubled = p::add<u32>(result, result);
  const Vec unusual = p::gt<s32>(p::add<u32>(doubled, all<u32>(0x7F000000)), all<u32>(0x7DFFFFFD));
  const Vec exact = repair(result, unusual | denormals, [&] {
    const auto is_zero = [](const Vec& x) { return p::eq<f32>(x, V128{}); };
    Vec true_zero = is_zero(result);
    if (op >= SpuFloatOp::mul) true_zero = true_zero & (is_zero(a) | is_zero(b));
    return repair(p::and_not(result, true_zero), p::and_not(unusual, true_zero) | denormals,
                  [&] { return call(semantics::spu_single, static_cast<int>(op), a, b, c); });
  });
  spu_results_.resize(b_.function().instrs.size());
  spu_results_[exact.in(b_)] = true;
  return exact;
}

}  // namespace synth::jit

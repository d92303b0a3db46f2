// Guest floating point on host instructions. Each result is checked, and the shared exact code
// takes over where the host's could differ in value or in flags.
#include "jit/host_floats.hpp"
#include "jit/ir_machine.hpp"
#include "semantics/exact_number.hpp"

namespace synth::jit {
namespace {

namespace p = prim;
namespace slot = machine::slot;
using p::all;
using semantics::FloatKind;
using semantics::FloatOp;
using semantics::SpuDoubleOp;
using semantics::SpuFloatOp;

V128 exact_ppe_result(machine::State& state, int code, V128 a, V128 b, V128 c) {
  const auto low = [](V128 x) { return x.lanes<u64>()[0]; };
  // Exceptions are disabled in translated code, so there is always a result.
  return V128::all(
      semantics::ppe_arithmetic(state, FloatKind::from(code), low(a), low(b), low(c)).value_or(0));
}

/// The result where it can have raised nothing but "inexact", and `exact()` elsewhere.
template <class T>
Vec checked(IrMachine& m, FloatOp op, const Vec& result, const std::array<Vec, 3>& operands,
            const Vec& always, auto exact) {
  const V128 exponent = all<T>(std::numeric_limits<T>::infinity());
  const auto not_finite = [&] { return p::eq<p::Bits<T>>(result & exponent, exponent) | always; };
  const bool is_plain = always.builder() == nullptr;
  // A tiny sum is exact, and a square root is never tiny.
  if (op == FloatOp::add || op == FloatOp::sub || op == FloatOp::sqrt)
    return is_plain ? m.repair(result, exponent, exact, Alarm::all)
                    : m.repair(result, not_finite(), exact);
  const auto look_closer = [&] {
    const Vec tiny = p::ge<T>(all<T>(std::numeric_limits<T>::min()), magnitude<T>(result));
    const Vec no_product = is_zero<f64>(operands[0]) | is_zero<f64>(operands[1]);
    const Vec is_news = m.lacks_status(semantics::fpscr::UX);
    return m.repair(result, not_finite() | (p::and_not(tiny, no_product) & is_news), exact);
  };
  // All lanes hold the same number, which is ordinary if the top two bits of its exponent differ.
  if (is_plain) return m.repair(result, exponent_top<T>(), look_closer, Alarm::all_or_none);
  return m.repair(result, p::and_not(ordinary_flag<T>(), ordinary_bit<T>(result)) | always,
                  look_closer);
}

}  // namespace

Vec IrMachine::fpscr() { return {b_, b_.append({.form = Form::read_fpscr, .vector = true})}; }

Vec IrMachine::lacks_status(u32 flag) {
  return p::eq<u32>(p::shuffle(fpscr(), all<u32>(0x03020100)) & all<u32>(flag), V128{});
}

Vec IrMachine::guest_float(int number, const Vec& a, const Vec& b, const Vec& c) {
  return {b_, b_.append({.form = Form::guest_float,
                         .vector = true,
                         .args = {a.in(b_), b.in(b_), c.in(b_)},
                         .number = number})};
}

Vec IrMachine::as_single(const Vec& x) {
  if (const Instr& source = b_[x.in(b_)]; source.is(Op::widen)) return {b_, source.args[0]};
  interpret_if(p::eq(p::sign_bits(fits_single(x)), u64{0}));
  return b_.is_invariant(x.in(b_)) ? p::narrow(x) : p::to_single(x);  // the first can be hoisted
}

Vec IrMachine::guarded_ppe_result(FloatKind kind, const std::array<Vec, 3>& operands) {
  const auto& [a, b, c] = operands;
  const auto exact = [&] {
    return call(exact_ppe_result, kind.code(), operands[0], operands[1], operands[2]);
  };
  if (kind.op > FloatOp::to_int32_truncated) return exact();
  // The host's sticky "inexact" flag stands in for XX, unless VMX code raises it too.
  const Vec always = b_.function().hides_float_flags ? lacks_status(semantics::fpscr::XX) : Vec();
  if (kind.op == FloatOp::from_integer)
    return repair(p::from_integer(p::extract<u64>(a, 0)), always, exact);
  if (kind.op > FloatOp::from_integer) {
    const f64 limit = kind.op == FloatOp::to_int32_truncated ? 0x1p31 : 0x1p63;
    const Vec fits = p::gt<f64>(all<f64>(limit), magnitude<f64>(a));
    return repair(p::splat<u64>(p::to_integer(a & fits)), ~fits | always, exact);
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
  set(target,
      unguarded_floats ? guest_float(kind.code(), a, b, c) : guarded_ppe_result(kind, operands));
  set(slot::pending_float, kind.code());
  set(slot::pending_compare, 0);
  for (int i = 0; i < 3; ++i) set(slot::pending_operand(i), operands[i]);
}

std::array<Int, 4> IrMachine::ppe_compare(bool ordered, const Vec& a, const Vec& b) {
  const auto holds = [](const Vec& mask) { return p::ne(p::sign_bits(mask), u64{0}); };
  const Int unordered = holds(p::ne<f64>(a, a) | p::ne<f64>(b, b));
  unguarded_floats ? static_cast<void>(guest_float(ordered ? -2 : -1, a, b, b))
                   : interpret_if(unordered);
  const auto compare = [&](Op op, const Vec& x, const Vec& y) {
    if (unguarded_floats) return holds({b_, b_.primitive(op, p::Lane::f64, x.in(b_), y.in(b_))});
    const auto bits = [&](const Vec& v) { return p::extract<u64>(v, 0).in(b_); };
    return Int(b_, b_.primitive(op, p::Lane::f64, bits(x), bits(y)));
  };
  const std::array<Int, 4> bits{compare(Op::gt, b, a), compare(Op::gt, a, b), compare(Op::eq, a, b),
                                unguarded_floats ? unordered : 0};
  // Only exits need this, and it is short enough to be left to them.
  const Int if_neither = unguarded_floats ? bits[2] << 1 : 2;
  set(slot::pending_compare, p::select(bits[0], u64{8}, p::select(bits[1], u64{4}, if_neither)));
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
  float_use.spu_single = true;
  if (unguarded_floats) return guest_float(static_cast<int>(op), a, b, c);
  const Vec result = host_result(op, a, b, c);
  Vec denormals = denormal_lanes(a) | denormal_lanes(b);
  if (op >= SpuFloatOp::madd) denormals = denormals | denormal_lanes(c);
  // Zero, denormal, or from the largest IEEE number up, where an overflow ends.
  const Vec doubled = p::add<u32>(result, result);
  const Vec unusual = p::gt<s32>(p::add<u32>(doubled, all<u32>(0x7F000000)), all<u32>(0x7DFFFFFD));
  const Vec exact = repair(result, unusual | denormals, [&] {
    Vec true_zero = is_zero<f32>(result);
    if (op >= SpuFloatOp::mul) true_zero = true_zero & (is_zero<f32>(a) | is_zero<f32>(b));
    return repair(p::and_not(result, true_zero), p::and_not(unusual, true_zero) | denormals,
                  [&] { return call(semantics::spu_single, static_cast<int>(op), a, b, c); });
  });
  spu_results_.resize(b_.function().instrs.size());
  spu_results_[exact.in(b_)] = true;
  return exact;
}

Vec IrMachine::rounding_to_nearest(auto operation) {
  float_use.spu_double = true;
  const bool switches = !b_.function().rounds_to_nearest;
  if (switches) b_.append({.form = Form::set_rounding});
  const Vec result = operation();
  if (switches) b_.append({.form = Form::set_rounding, .number = 1});
  return result;
}

/// The host's result stands if it is an ordinary number, and either is exact or has nothing to add
/// to the sticky "inexact" flag of its slot.
Vec IrMachine::spu_double(SpuDoubleOp op, const Vec& a, const Vec& b, const Vec& c) {
  const auto exact = [&] { return call(semantics::spu_double, static_cast<int>(op), a, b, c); };
  if (mode_.unusual_fpscr) return exact();
  if (unguarded_floats && op < SpuDoubleOp::extend) {
    constexpr std::array host_ops{FloatOp::add,  FloatOp::sub,   FloatOp::mul,  FloatOp::madd,
                                  FloatOp::msub, FloatOp::nmsub, FloatOp::nmadd};
    float_use.spu_double = true;
    return swap_words(guest_float(static_cast<int>(host_ops[static_cast<int>(op)]), swap_words(a),
                                  swap_words(b), swap_words(c)));
  }
  const auto outside = [&](const Vec& x, f64 low, f64 high) {
    return ~(p::ge<f64>(magnitude<f64>(x), all<f64>(low)) &
             p::ge<f64>(all<f64>(high), magnitude<f64>(x)));
  };
  if (op == SpuDoubleOp::extend) {
    const Vec wide = p::to_double(p::shuffle(a, V128::of(0x03020100, 0x0B0A0908, 0, 0)));
    return repair(swap_words(wide),
                  p::and_not(outside(wide, 0x1p-126, 0x1p128), is_zero<f64>(wide)), exact);
  }
  const Vec flags = p::shuffle(fpscr(), V128::of(0x07060504, 0x07060504, 0x0B0A0908, 0x0B0A0908));
  const Vec was_exact = p::eq<u32>(flags & all<u32>(semantics::spu_inexact), V128{});
  // Within these bounds nothing overflows or underflows, the error terms included.
  const f64 bound = op == SpuDoubleOp::round ? 0x1p126 : 0x1p400;
  const auto unusual = [&](const Vec& x) {
    return p::and_not(outside(x, 1 / bound, bound), is_zero<f64>(x));
  };
  const Vec x = swap_words(a);
  return rounding_to_nearest([&] {
    if (op == SpuDoubleOp::round) {
      const Vec singles = p::to_single(x);
      const Vec placed = p::shuffle(singles, V128::of(0x03020100, ~0U, 0x07060504, ~0U));
      return repair(placed, unusual(x) | (was_exact & p::ne<f64>(p::to_double(singles), x)), exact);
    }
    const bool sums = op <= SpuDoubleOp::sub;
    const bool subtracts =
        op == SpuDoubleOp::sub || op == SpuDoubleOp::msub || op == SpuDoubleOp::nmsub;
    const Vec y = sums ? Vec(all<f64>(1)) : swap_words(b);
    const Vec z = op == SpuDoubleOp::mul
                      ? Vec(signs<f64>())
                      : swap_words(sums ? b : c) ^ (subtracts ? signs<f64>() : V128{});
    const Vec sum = sums ? p::add<f64>(x, z) : p::fma<f64>(x, y, z);
    const Vec result = swap_words(op >= SpuDoubleOp::nmsub ? sum ^ signs<f64>() : sum);
    Vec extremes = moderation<f64>(x);
    if (!sums) extremes = extremes | moderation<f64>(y);
    if (op != SpuDoubleOp::mul) extremes = extremes | moderation<f64>(z);
    // Each test is slower than the one before, and lets more pass.
    const Vec immoderate = extremes & exponent_top<f64>();
    return repair(result, immoderate | was_exact, [&] {
      const Vec product = p::mul<f64>(x, y);
      const Vec rounded = ~is_zero<f64>(p::fma<f64>(x, y, product ^ signs<f64>())) |
                          p::ne<f64>(p::sub<f64>(sum, product), z) |
                          p::ne<f64>(p::sub<f64>(sum, z), product);
      const Vec is_news = was_exact & rounded;
      return repair(result, immoderate | is_news, [&] {
        return repair(result, unusual(x) | unusual(y) | unusual(z) | is_news, exact);
      });
    });
  });
}

}  // namespace synth::jit

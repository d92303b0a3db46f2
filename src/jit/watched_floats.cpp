#include "jit/watched_floats.hpp"

namespace synth::jit {

namespace p = prim;

WatchedFloats::WatchedFloats(Builder& b, FloatUse use) : b_(b), has_doubles_(use.spu_double) {
  b.append({.form = Form::set_rounding, .number = has_doubles_ ? 0 : 1});
  if (!has_doubles_) return;
  b.function().hides_float_flags = true;
  const Vec status(b, b.append({.form = Form::read_fpscr, .vector = true}));
  const auto was_inexact = [&](int word) {
    return p::ne(p::extract<u32>(status, word) & semantics::spu_inexact, u64{0});
  };
  inexact_is_news_ = (was_inexact(1) & was_inexact(2)) ^ 1;
  is_likely_to_fail = was_inexact(1) ^ was_inexact(2);
}

Vec WatchedFloats::compute(const Instr& guest, const std::array<Vec, 3>& operands) {
  const auto& [a, b, c] = operands;
  if (!has_doubles_) return host_result(static_cast<semantics::SpuFloatOp>(guest.number), a, b, c);
  const Vec result = host_result<f64>(static_cast<semantics::FloatOp>(guest.number), a, b, c);
  // To an SPU, even a result that rounds up to the least normal number may be an underflow.
  const Vec is_small =
      p::ge<f64>(p::all<f64>(std::numeric_limits<f64>::min()), magnitude<f64>(result));
  const Vec exponent = result & p::all<f64>(std::numeric_limits<f64>::infinity());
  note_greatest(greatest, b_, exponent | p::and_not(is_small, is_zero<f64>(result)));
  return result;
}

/// Adding +0 turns a -0 into that, and raises the flag for a denormal.
Vec WatchedFloats::settle(const Vec& result) {
  if (has_doubles_) return result;
  const Vec settled = p::add<f32>(result, V128{});
  note_greatest(greatest, b_, magnitude<f32>(settled));
  return settled;
}

Int WatchedFloats::failure() {
  Int failed(
      b_, b_.append({.form = Form::float_alarms, .args = {inexact_is_news_.in(b_), none, none}}));
  for (const auto& [size, words] : greatest) failed = failed | p::sign_bits(is_beyond_range(words));
  return failed;
}

}  // namespace synth::jit

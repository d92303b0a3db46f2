#include "jit/wide/floats.hpp"

#include <functional>

namespace synth::jit::wide {
namespace {

namespace p = prim;
using p::all;
using semantics::FloatOp;

template <class T>
Vec is_nan(const Vec& x) {
  return p::ne<T>(x, x);
}
template <class T>
Vec is_infinite(const Vec& x) {
  return p::eq<T>(magnitude<T>(x), all<T>(std::numeric_limits<T>::infinity()));
}

/// The lanes whose product is tiny, and has lost nothing. Scaled up, its error cannot vanish.
template <class T>
Vec is_exact_tiny_product(const Vec& a, const Vec& b, const Vec& product) {
  using Limits = std::numeric_limits<T>;
  const V128 half_way = all<T>(std::ldexp(T{1}, (Limits::digits - Limits::min_exponent + 1) / 2));
  const Vec is_tiny = p::ge<T>(all<T>(Limits::min()), magnitude<T>(product));
  const auto scaled = [&](const Vec& x) { return p::mul<T>(p::mul<T>(x, half_way), half_way); };
  const Vec x = magnitude<T>(a) & is_tiny;
  const Vec y = magnitude<T>(b) & is_tiny;
  const Vec rounded = scaled(magnitude<T>(product) & is_tiny) ^ signs<T>();
  return is_zero<T>(p::fma<T>(scaled(p::min<T>(x, y)), p::max<T>(x, y), rounded));
}

bool is_fused(FloatOp op) { return op >= FloatOp::madd && op <= FloatOp::nmsub; }

template <class T>
Vec is_ordinary(const Vec& x) {
  return p::eq<p::Bits<T>>(ordinary_bit<T>(x) & ordinary_flag<T>(), ordinary_flag<T>());
}
template <class T>
Vec is_moderate(const Vec& x) {
  return p::eq<p::Bits<T>>(moderation<T>(x) & exponent_top<T>(), V128{});
}

}  // namespace

template <class T>
void Floats::learn_size(const Vec& x, const Vec& uniform) {
  if (is_known(x)) return;
  const bool moderate = entry_.assume_all([&] { return is_moderate<T>(uniform); });
  if (moderate) moderate_.insert(x.in(b_));
  if (moderate || entry_.assume_all([&] { return is_ordinary<T>(uniform); }))
    ordinary_.insert(x.in(b_));
}

Vec Floats::status(int size) {
  const Ref own = entry_.status();
  return {b_, size > 16 ? b_.rearrange(Form::spread, size, own) : own};
}

void Floats::refuse(const Vec& mask) {
  if (!refusals_.insert(mask.in(b_)).second) return;
  Refused& own = refused_[size_of(mask)];
  Vec& total = has_whole_bytes(b_.function(), mask.in(b_)) ? own.signs : own.bits;
  total = total | mask;
}

template <class T>
void Floats::require_ordinary(const Vec& x) {
  if (ordinary_.insert(x.in(b_)).second)
    gather<T>(all_ordinary_, ordinary_bit<T>(x), std::bit_and{});
}

template <class T>
void Floats::close(int size) {
  using Limits = std::numeric_limits<T>;
  const auto judge = [&](const Totals& totals, auto verdict) {
    if (const auto found = totals.find({size, p::lane_of<T>()}); found != totals.end())
      refused_[size].signs = refused_[size].signs | verdict(found->second);
  };
  judge(any_carry_, [](const Vec& x) { return x & signs<T>(); });
  judge(all_ordinary_,
        [](const Vec& x) { return p::and_not(signs<T>(), p::add<p::Bits<T>>(x, x)); });
  judge(largest_, [](const Vec& x) { return p::eq<T>(x, all<T>(Limits::infinity())); });
  const V128 least_ordinary = all<p::Bits<T>>(u64{1} << (8 * sizeof(T) - 3));
  judge(smallest_, [&](const Vec& x) { return p::gt<T>(least_ordinary, x); });
}

std::vector<Int> Floats::failures() {
  for (const int size : {16, 32, 64}) {
    close<f32>(size);
    close<f64>(size);
  }
  for (const auto& [size, greatest] : greatest_) refuse(is_beyond_range(greatest));
  std::vector<Int> failed;
  for (const auto& [size, own] : refused_)
    failed.push_back(p::sign_bits(own.signs | p::ne<u32>(own.bits, V128{})));
  return failed;
}

// The PPE

template <class T>
void Floats::refuse_signalling(const Vec& x) {
  if (is_known(x) || !quiet_.insert(x.in(b_)).second) return;
  const V128 quiet = all<p::Bits<T>>(u64{1} << (std::numeric_limits<T>::digits - 2));
  refuse(is_nan<T>(x) & p::eq<p::Bits<T>>(x & quiet, V128{}));
}

template <class T>
void Floats::check_compared(const Vec& x, bool ordered) {
  if (is_compared(x.in(b_), 4)) return;
  if (care_ > 0) return ordered ? refuse(is_nan<T>(x)) : refuse_signalling<T>(x);
  compared_.insert(x.in(b_));
  require_finite<T>(x);
}

bool Floats::is_compared(Ref x, int depth) const {
  const Instr& instr = b_[x];
  return ordinary_.contains(x) || compared_.contains(x) ||
         (depth > 0 && instr.is(Op::select) && is_compared(instr.args[1], depth - 1) &&
          is_compared(instr.args[2], depth - 1));
}

template <class T>
void Floats::require_finite(const Vec& x) {
  const Vec raised = p::add<p::Bits<T>>(x, all<T>(std::numeric_limits<T>::min()));
  gather<T>(any_carry_, raised ^ x, std::bit_or{});
}

// A minimum or a maximum passes over a NaN in its first operand.

template <class T>
void Floats::require_not_infinite(const Vec& x) {
  if (is_known(x) || !not_infinite_.insert(x.in(b_)).second) return;
  largest_.try_emplace({size_of(x), p::lane_of<T>()});
  gather<T>(largest_, magnitude<T>(x), [](const Vec& a, const Vec& b) { return p::max<T>(a, b); });
}

template <class T>
void Floats::require_not_small(const Vec& x) {
  if (is_known(x) || !not_small_.insert(x.in(b_)).second) return;
  smallest_.try_emplace({size_of(x), p::lane_of<T>()}, all<T>(1));
  const Vec nan_if_zero = p::add<p::Bits<T>>(magnitude<T>(x), ~V128{});
  gather<T>(smallest_, nan_if_zero, [](const Vec& a, const Vec& b) { return p::min<T>(a, b); });
}

/// An underflow matters only until its flag is set.
template <class T>
void Floats::check_tiny(const Vec& result, auto is_exact) {
  const auto is_set = [&] {
    return p::ne(p::extract<u32>(status(16), 0) & semantics::fpscr::UX, u64{0});
  };
  if (entry_.decide(is_set)) return;
  const Vec is_tiny = p::ge<T>(all<T>(std::numeric_limits<T>::min()), magnitude<T>(result));
  refuse(p::and_not(is_tiny, is_exact()));
}

void Floats::check_rounded(const Vec& single, const Vec& was_zero) {
  if (care_ == 0) return require_ordinary<f32>(single);
  require_not_infinite<f32>(single);
  check_tiny<f32>(single, [&] { return was_zero; });
}

/// With no infinity and no signalling NaN about, only a quotient or a root can be invalid. The
/// guest passes on the first NaN among a, c and b, with its sign.
template <class T>
Vec Floats::with_guest_nans(FloatOp op, const Operands& operands, const Vec& result) {
  const auto& [a, b, c] = operands;
  Vec value = result;
  Vec any_nan;
  for (const Vec* operand : {&b, &c, &a}) {
    if (is_known(*operand)) continue;
    refuse_signalling<T>(*operand);
    require_not_infinite<T>(*operand);
    any_nan = any_nan | is_nan<T>(*operand);
    if (is_fused(op)) value = p::select(is_nan<T>(*operand), *operand, value);
  }
  if (op == FloatOp::div || op == FloatOp::sqrt) refuse(p::and_not(is_nan<T>(result), any_nan));
  quiet_.insert(value.in(b_));
  return value;
}

/// A tiny sum is exact, and so is a sum with an ordinary number that cancels.
bool Floats::may_underflow(FloatOp op, const Operands& operands) const {
  if (op == FloatOp::mul) return !is_not_small(operands[0]) || !is_not_small(operands[1]);
  return op == FloatOp::div || (is_fused(op) && !is_known(operands[2]));
}

template <class T>
void Floats::check_quickly(FloatOp op, const Operands& operands, const Vec& result,
                           bool propagates) {
  const auto& [a, b, c] = operands;
  if (!may_underflow(op, operands)) return propagates ? void() : require_finite<T>(result);
  // One check of a factor serves all its products.
  const bool checks_factor = op == FloatOp::mul && propagates && is_not_small(a) != is_not_small(b);
  require_ordinary<T>(!checks_factor ? result : is_not_small(a) ? b : a);
}

template <class T>
void Floats::check_underflow(FloatOp op, const Operands& operands, const Vec& result) {
  const Vec& a = operands[0];
  const Vec& b = operands[1];
  if (op == FloatOp::mul && care_ == 1) {
    require_not_small<T>(a);
    return require_not_small<T>(b);
  }
  check_tiny<T>(result, [&] {
    if (op == FloatOp::mul) return is_exact_tiny_product<T>(a, b, result);
    return is_zero<T>(a) | is_zero<T>(b) | (is_fused(op) ? is_ordinary<T>(operands[2]) : Vec());
  });
}

template <class T>
Vec Floats::ppe(FloatOp op, const Operands& operands, bool propagates) {
  const auto& [a, b, c] = operands;
  const Vec result = host_result<T>(op, a, b, c);
  // A sum with a moderate number is a multiple of half its last place, and cannot overflow.
  const bool is_tame =
      op <= FloatOp::sub && (moderate_.contains(a.in(b_)) || moderate_.contains(b.in(b_)));
  if (is_tame) not_small_.insert(result.in(b_));
  if (care_ == 0) {
    check_quickly<T>(op, operands, result, propagates);
    return result;
  }
  if (may_underflow(op, operands)) check_underflow<T>(op, operands, result);
  const Vec value = with_guest_nans<T>(op, operands, result);
  is_tame ? void(not_infinite_.insert(value.in(b_))) : require_not_infinite<T>(value);
  return value;
}

template void Floats::learn_size<f32>(const Vec&, const Vec&);
template void Floats::require_ordinary<f32>(const Vec&);
template void Floats::learn_size<f64>(const Vec&, const Vec&);
template Vec Floats::ppe<f32>(FloatOp, const Operands&, bool);
template Vec Floats::ppe<f64>(FloatOp, const Operands&, bool);
template void Floats::check_compared<f32>(const Vec&, bool);
template void Floats::check_compared<f64>(const Vec&, bool);
template void Floats::refuse_signalling<f32>(const Vec&);
template void Floats::refuse_signalling<f64>(const Vec&);

}  // namespace synth::jit::wide

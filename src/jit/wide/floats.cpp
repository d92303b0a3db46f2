#include "jit/wide/floats.hpp"

#include <algorithm>

namespace synth::jit::wide {
namespace {

namespace p = prim;
using p::all;
using semantics::FloatOp;
using semantics::SpuFloatOp;

template <class T>
Vec magnitude(const Vec& x) {
  return x & ~signs<T>();
}
template <class T>
Vec is_nan(const Vec& x) {
  return p::ne<T>(x, x);
}
template <class T>
Vec is_zero(const Vec& x) {
  return p::eq<T>(x, V128{});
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

}  // namespace

template <class T>
Vec Floats::is_ordinary(const Vec& x) {
  const V128 bit = ordinary_flag<T>();
  return p::eq<p::Bits<T>>(ordinary_bit<T>(x) & bit, bit);
}

void Floats::refuse(const Vec& mask) {
  if (!refusals_.insert(mask.in(b_)).second) return;
  Vec& refused = refused_[size_of(mask)];
  refused = refused | mask;
}

template <class T>
void Floats::require_ordinary(const Vec& x) {
  if (!ordinary_.insert(x.in(b_)).second) return;
  const auto [entry, added] =
      all_ordinary_.try_emplace({size_of(x), sizeof(T)}, ordinary_bit<T>(x));
  if (!added) entry->second = entry->second & ordinary_bit<T>(x);
}

Int Floats::failure() {
  for (const auto& [sizes, bits] : all_ordinary_) {
    const Vec missing =
        p::and_not(sizes.second == 4 ? ordinary_flag<f32>() : ordinary_flag<f64>(), bits);
    refuse(p::add<u32>(missing, missing));
  }
  for (const auto& [size, bounds] : extremes_) {
    refuse(p::gt<u32>(all<u32>(0x3FFFFFFF), bounds.first) |
           p::ge<u32>(bounds.second, all<u32>(0xC0000000)));
  }
  Int failed = 0;
  for (const auto& [size, mask] : refused_) failed = failed | p::sign_bits(mask);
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
  if (care_ > 0 && !ordered) return refuse_signalling<T>(x);
  if (!is_known(x)) refuse(is_nan<T>(x));
}

/// An underflow matters only until its flag is set.
template <class T>
void Floats::check_carefully(const Vec& result, const Vec& is_exact) {
  const Vec status = p::shuffle(status_(size_of(result)), all<u32>(0x03020100));
  const Vec is_news = p::eq<u32>(status & all<u32>(semantics::fpscr::UX), V128{});
  const Vec is_tiny = p::ge<T>(all<T>(std::numeric_limits<T>::min()), magnitude<T>(result));
  refuse(is_infinite<T>(result) | (p::and_not(is_tiny, is_exact) & is_news));
}

void Floats::check_rounded(const Vec& single, const Vec& was_zero) {
  care_ == 0 ? require_ordinary<f32>(single) : check_carefully<f32>(single, was_zero);
}

/// The guest passes on the first NaN among a, c and b, with its sign.
template <class T>
Vec Floats::with_guest_nans(FloatOp op, const Operands& operands, const Vec& result) {
  const auto& [a, b, c] = operands;
  Vec value = result;
  Vec any_nan;
  for (const Vec* operand : {&b, &c, &a}) {
    if (is_known(*operand)) continue;
    refuse_signalling<T>(*operand);
    any_nan = any_nan | is_nan<T>(*operand);
    if (is_fused(op)) value = p::select(is_nan<T>(*operand), *operand, value);
  }
  refuse(p::and_not(is_nan<T>(result), any_nan));
  if (is_fused(op) && !is_known(c)) refuse(is_nan<T>(c) & (is_infinite<T>(a) | is_infinite<T>(b)));
  quiet_.insert(value.in(b_));
  return value;
}

template <class T>
Vec Floats::ppe(FloatOp op, const Operands& operands, bool propagates) {
  const auto& [a, b, c] = operands;
  const Vec result = host_result<T>(op, a, b, c);
  // A tiny sum is exact, and so is a sum with an ordinary number that cancels.
  const bool may_underflow =
      op == FloatOp::mul || op == FloatOp::div || (is_fused(op) && !is_known(c));
  if (care_ == 0) {
    if (may_underflow) require_ordinary<T>(result);
    if (!may_underflow && !propagates)
      refuse(~p::ge<T>(all<T>(std::numeric_limits<T>::max()), magnitude<T>(result)));
    return result;
  }
  if (may_underflow) {
    const Vec no_product = is_zero<T>(a) | is_zero<T>(b);
    check_carefully<T>(result, is_fused(op) ? no_product | is_ordinary<T>(c)
                               : op == FloatOp::mul && care_ == 2
                                   ? is_exact_tiny_product<T>(a, b, result)
                                   : no_product);
  } else {
    refuse(is_infinite<T>(result));
  }
  return with_guest_nans<T>(op, operands, result);
}

template Vec Floats::is_ordinary<f32>(const Vec&);
template Vec Floats::is_ordinary<f64>(const Vec&);
template Vec Floats::ppe<f32>(FloatOp, const Operands&, bool);
template Vec Floats::ppe<f64>(FloatOp, const Operands&, bool);
template void Floats::check_compared<f32>(const Vec&, bool);
template void Floats::check_compared<f64>(const Vec&, bool);
template void Floats::refuse_signalling<f32>(const Vec&);
template void Floats::refuse_signalling<f64>(const Vec&);

// The SPU, whose code runs with the host rounding towards zero

/// Doubling drops the sign, and one less takes a zero to the top.
void Floats::require_ordinary_or_zero(const Vec& x) {
  if (!ordinary_.insert(x.in(b_)).second) return;
  const Vec doubled = p::add<u32>(x, x);
  const Vec lowered = p::add<u32>(doubled, ~V128{});
  const auto [entry, added] = extremes_.try_emplace(size_of(x), lowered, doubled);
  auto& [least, most] = entry->second;
  if (added) return;
  least = p::min<u32>(least, lowered);
  most = p::max<u32>(most, doubled);
}

Vec Floats::spu(SpuFloatOp op, const Operands& operands) {
  if (care_ == 2) return exact_spu(op, operands);
  const auto& [a, b, c] = operands;
  // Adding +0 turns a -0 into that.
  const Vec result = care_ == 0              ? host_result(op, a, b, c)
                     : op == SpuFloatOp::mul ? p::fma<f32>(a, b, V128{})
                                             : p::add<f32>(host_result(op, a, b, c), V128{});
  for (const Vec& x : {a, b, c, result})
    care_ == 0 ? require_ordinary<f32>(x) : require_ordinary_or_zero(x);
  return result;
}

/// In doubles, which hold every product exactly and the whole range of the SPU's singles.
Vec Floats::exact_spu(SpuFloatOp op, Operands operands) {
  constexpr u32 overflow = 4, underflow = 2, differs = 1, rebias = 896 << 20;
  const V128 odd_words = V128::of(0, ~0U, 0, ~0U);
  const V128 half = all<u64>(32);
  // From the words of the even and of the odd lanes to the low and the high ones, and back.
  const auto transpose = [&](const Vec& x, const Vec& y) {
    return std::pair(p::select(odd_words, p::shl<u64>(y, half), x),
                     p::select(odd_words, y, p::shr<u64>(x, half)));
  };
  Vec unusual;
  Operands odd;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Vec x = operands[i];
    const Vec size = magnitude<f32>(x);
    const Vec is_normal = p::gt<s32>(size, all<u32>(0x7FFFFF));
    unusual = unusual | p::gt<s32>(size, all<u32>(0x7F7FFFFF)) |
              p::and_not(p::gt<s32>(size, V128{}), is_normal);
    const Vec high =
        p::add<u32>(p::shr<u32>(size, all<u32>(3)), all<u32>(rebias)) | (x & signs<f32>());
    std::tie(operands[i], odd[i]) =
        transpose(p::shl<u32>(x, all<u32>(29)) & is_normal, high & is_normal);
  }
  const auto [low, high] = transpose(host_result<f64>(op, operands[0], operands[1], operands[2]),
                                     host_result<f64>(op, odd[0], odd[1], odd[2]));
  const Vec size = magnitude<f32>(high);
  const auto reaches = [&](u32 exponent) {
    return p::gt<s32>(size, all<u32>(rebias + (exponent << 20) - 1));
  };
  const Vec vanishes = p::and_not(p::gt<s32>(size, V128{}), reaches(1));
  const Vec flags = ((unusual | vanishes | reaches(255)) & all<u32>(differs)) |
                    (vanishes & all<u32>(underflow)) | (reaches(256) & all<u32>(overflow));
  refuse(p::gt<s32>(p::and_not(flags, status_(size_of(flags))), V128{}));
  const Vec single = p::shl<u32>(p::sub<u32>(size, all<u32>(rebias)), all<u32>(3)) |
                     p::shr<u32>(low, all<u32>(29));
  return (((single | reaches(256)) & ~signs<f32>()) | (high & signs<f32>())) & reaches(1);
}

}  // namespace synth::jit::wide

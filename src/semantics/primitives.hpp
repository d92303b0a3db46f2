// The operations that instructions are defined in, with their portable meaning. The interpreter
// runs these directly. The JIT overloads `apply` to record them, and folds constants with them.
#pragma once

#ifdef __x86_64__
#include <tmmintrin.h>
#else
#include <arm_neon.h>
#endif

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "machine/quadword.hpp"

namespace synth::prim {

/// On a scalar, an operation sees one 64-bit lane and a comparison gives 0 or 1. On a vector it
/// sees lanes of type T in host order, and a comparison gives a mask.
enum class Op : u8 {
  add,
  sub,
  mul,
  mul_high,
  div,  // an integer division that is undefined gives 0
  sqrt,
  fma,
  min,
  max,
  add_saturated,
  sub_saturated,
  average,  // rounded up
  and_,
  or_,
  xor_,
  and_not,
  select,  // a ? b : c; bit by bit on vectors
  shl,     // a count of the lane's width or more shifts everything out; scalars take it modulo 64
  shr,
  rotl,
  leading_zeros,
  byte_swap,
  round_nearest,  // floats to whole numbers; these four raise no flag
  round_to_zero,
  round_up,
  round_down,
  eq,
  ne,
  gt,
  ge,
  // The rest are not lane by lane.
  extend,        // scalar: the low T, extended to 64 bits
  splat,         // scalar to vector
  extract,       // host lane b of vector a, to a scalar
  sign_bits,     // the top bit of each host byte, to a scalar
  shuffle,       // host byte b[i] & 15 of a, or zero if b[i] has its top bit set
  widen,         // float lanes 0 and 1 to doubles, as lfs does: a signalling NaN stays one
  narrow,        // double lanes to floats, repeated, as stfs does: truncating
  to_double,     // as widen, by the host's rules
  to_single,     // as narrow, rounding by the host's rules
  to_float,      // int32 lanes to floats, rounding by the host's rules
  from_integer,  // likewise from a scalar to a double in both lanes
  to_integer,    // double lane 0, which is in range, to a scalar, truncating
  count,
};

enum class Lane : u8 { u8, u16, u32, u64, s8, s16, s32, s64, f32, f64, count };

template <class T>
using Bits = std::conditional_t<
    sizeof(T) == 1, u8,
    std::conditional_t<sizeof(T) == 2, u16, std::conditional_t<sizeof(T) == 4, u32, u64>>>;

constexpr int size_of(Lane lane) {
  return lane == Lane::f32 ? 4 : lane == Lane::f64 ? 8 : 1 << static_cast<int>(lane) % 4;
}
constexpr bool is_float(Lane lane) { return lane >= Lane::f32; }
constexpr bool is_signed(Lane lane) { return lane >= Lane::s8 && lane <= Lane::s64; }
constexpr Lane integer_lane(int size, bool with_sign) {
  return static_cast<Lane>(std::countr_zero(static_cast<unsigned>(size)) + (with_sign ? 4 : 0));
}

template <class T>
constexpr Lane lane_of() {
  if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 4 ? Lane::f32 : Lane::f64;
  return integer_lane(sizeof(T), std::is_signed_v<T>);
}

constexpr bool is_comparison(Op op) { return op >= Op::eq && op <= Op::ge; }

u64 widen_single(u32 single);
u32 narrow_double(u64 bits);

namespace detail {

template <Op O, class T>
bool compare(T a, T b) {
  if constexpr (O == Op::eq) return a == b;
  if constexpr (O == Op::ne) return a != b;
  if constexpr (O == Op::gt) return a > b;
  return a >= b;
}

template <Op O, std::floating_point T>
T lane(T a, T b, T c) {
  if constexpr (O == Op::add) return a + b;
  if constexpr (O == Op::sub) return a - b;
  if constexpr (O == Op::mul) return a * b;
  if constexpr (O == Op::div) return a / b;
  if constexpr (O == Op::sqrt) return std::sqrt(a);
  if constexpr (O == Op::fma) return std::fma(a, b, c);
  if constexpr (O == Op::round_nearest) return std::nearbyint(a);
  if constexpr (O == Op::round_to_zero) return std::trunc(a);
  if constexpr (O == Op::round_up) return std::ceil(a);
  if constexpr (O == Op::round_down) return std::floor(a);
  if constexpr (O == Op::min) return a < b ? a : b;
  return a > b ? a : b;
}

template <Op O, std::integral T>
T lane(T a, T b, T c) {
  using Limits = std::numeric_limits<T>;
  using Wide =
      std::conditional_t<sizeof(T) < 4, s32, std::conditional_t<sizeof(T) == 4, s64, __int128>>;
  using Product = std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>;
  using U = decltype(Bits<T>{} + 0U);
  constexpr unsigned width = 8 * sizeof(T);
  const U x = static_cast<Bits<T>>(a);
  const U y = static_cast<Bits<T>>(b);
  const auto saturate = [](Wide v) { return std::clamp<Wide>(v, Limits::min(), Limits::max()); };
  const auto result = [&] {
    if constexpr (O == Op::add)
      return x + y;
    else if constexpr (O == Op::sub)
      return x - y;
    else if constexpr (O == Op::mul)
      return x * y;
    else if constexpr (O == Op::mul_high)
      return (Product{a} * b) >> width;
    else if constexpr (O == Op::div)
      return b == 0 || (std::is_signed_v<T> && a == Limits::min() && b == T(-1)) ? 0 : a / b;
    else if constexpr (O == Op::min)
      return std::min(a, b);
    else if constexpr (O == Op::max)
      return std::max(a, b);
    else if constexpr (O == Op::add_saturated)
      return saturate(Wide{a} + b);
    else if constexpr (O == Op::sub_saturated)
      return saturate(Wide{a} - b);
    else if constexpr (O == Op::average)
      return (Wide{a} + b + 1) >> 1;
    else if constexpr (O == Op::and_)
      return x & y;
    else if constexpr (O == Op::or_)
      return x | y;
    else if constexpr (O == Op::xor_)
      return x ^ y;
    else if constexpr (O == Op::and_not)
      return x & ~y;
    else if constexpr (O == Op::select)
      return (x & y) | (~x & static_cast<Bits<T>>(c));
    else if constexpr (O == Op::shl)
      return y < width ? x << y : 0;
    else if constexpr (O == Op::shr && std::is_signed_v<T>)
      return a >> std::min<U>(y, width - 1);
    else if constexpr (O == Op::shr)
      return y < width ? x >> y : 0;
    else if constexpr (O == Op::byte_swap)
      return __builtin_bswap64(x) >> (64 - width);
    else if constexpr (O == Op::rotl)
      return std::rotl(static_cast<Bits<T>>(a), static_cast<int>(y % width));
    else
      return std::countl_zero(static_cast<Bits<T>>(a));
  };
  return static_cast<T>(result());
}

/// By a count below the width, which more hosts have an instruction for than one for each lane.
template <Op O, class T>
V128 shift_all(V128 data, int count) {
  using Lanes [[gnu::vector_size(16)]] = std::conditional_t<O == Op::shr, T, Bits<T>>;
  const auto x = reinterpret_cast<Lanes>(data.words);
  const int rest = -count & (8 * static_cast<int>(sizeof(T)) - 1);
  const Lanes moved = O == Op::shr   ? x >> count
                      : O == Op::shl ? x << count
                                     : x << count | x >> rest;
  return {reinterpret_cast<V128::Words>(moved)};
}

inline V128 shuffle_bytes(V128 data, V128 control) {
#ifdef __x86_64__
  return std::bit_cast<V128>(
      _mm_shuffle_epi8(std::bit_cast<__m128i>(data), std::bit_cast<__m128i>(control)));
#else
  const V128 index = control & V128::all<u8>(0x8F);
  return std::bit_cast<V128>(
      vqtbl1q_u8(std::bit_cast<uint8x16_t>(data), std::bit_cast<uint8x16_t>(index)));
#endif
}

}  // namespace detail

/// A scalar operation.
template <Op O, class T>
auto apply(u64 a, u64 b = 0, u64 c = 0) {
  if constexpr (O == Op::splat) {
    return V128::all(static_cast<Bits<T>>(a));
  } else if constexpr (O == Op::from_integer) {
    return V128::all(static_cast<f64>(static_cast<s64>(a)));
  } else if constexpr (O == Op::extend) {
    return static_cast<u64>(+static_cast<T>(a));
  } else if constexpr (O == Op::select) {
    return a != 0 ? b : c;
  } else if constexpr (is_comparison(O)) {
    return u64{detail::compare<O>(static_cast<T>(a), static_cast<T>(b))};
  } else {
    if (O == Op::shl || O == Op::shr) b %= 64;
    return static_cast<u64>(detail::lane<O, T>(a, b, c));
  }
}

/// A vector operation.
template <Op O, class T>
auto apply(V128 a, V128 b = {}, V128 c = {}) {
  const auto x = a.lanes<T>();
  const auto y = b.lanes<T>();
  const auto z = c.lanes<T>();
  if constexpr (O == Op::extract) {
    return u64{a.lanes<Bits<T>>()[b.words[0]]};
  } else if constexpr (O == Op::shuffle) {
    return detail::shuffle_bytes(a, b);
  } else if constexpr (O == Op::sign_bits) {
    const auto gather = [](u64 half) {
      return (half & 0x8080808080808080) * 0x0002040810204081 >> 56;
    };
    return gather(a.lanes<u64>()[0]) | gather(a.lanes<u64>()[1]) << 8;
  } else if constexpr (O == Op::widen) {
    return V128::from(std::array{widen_single(a.words[0]), widen_single(a.words[1])});
  } else if constexpr (O == Op::to_integer) {
    return static_cast<u64>(static_cast<s64>(a.lanes<f64>()[0]));
  } else if constexpr (O == Op::to_float) {
    V128::Lanes<f32> result;
    std::ranges::transform(a.lanes<s32>(), result.begin(),
                           [](s32 n) { return static_cast<f32>(n); });
    return V128::from(result);
  } else if constexpr (O == Op::to_double) {
    return V128::from(std::array<f64, 2>{a.lanes<f32>()[0], a.lanes<f32>()[1]});
  } else if constexpr (O == Op::narrow || O == Op::to_single) {
    const auto single = [&](int i) {
      if (O == Op::narrow) return narrow_double(a.lanes<u64>()[i]);
      return std::bit_cast<u32>(static_cast<f32>(a.lanes<f64>()[i]));
    };
    return V128::of(single(0), single(1), single(0), single(1));
  } else {
    if constexpr ((O == Op::shl || O == Op::shr || O == Op::rotl) && std::is_integral_v<T>) {
      const auto count = static_cast<Bits<T>>(y[0]);
      if (count < 8 * sizeof(T) && b == V128::all(count)) return detail::shift_all<O, T>(a, count);
    }
    V128::Lanes<Bits<T>> result;
    for (std::size_t i = 0; i < result.size(); ++i) {
      if constexpr (is_comparison(O)) {
        result[i] = detail::compare<O>(x[i], y[i]) ? static_cast<Bits<T>>(-1) : 0;
      } else {
        result[i] = std::bit_cast<Bits<T>>(detail::lane<O>(x[i], y[i], z[i]));
      }
    }
    return V128::from(result);
  }
}

// Each takes the engine's scalars or vectors. A plain u64 or V128 among them is a constant.
#define SYNTH_PRIMITIVE(name, lane)         \
  template <class T = lane>                 \
  auto name(const auto&... operands) {      \
    return apply<Op::name, T>(operands...); \
  }
SYNTH_PRIMITIVE(add, u64)
SYNTH_PRIMITIVE(sub, u64)
SYNTH_PRIMITIVE(mul, u64)
SYNTH_PRIMITIVE(mul_high, u64)
SYNTH_PRIMITIVE(div, u64)
SYNTH_PRIMITIVE(sqrt, u64)
SYNTH_PRIMITIVE(fma, u64)
SYNTH_PRIMITIVE(min, u64)
SYNTH_PRIMITIVE(max, u64)
SYNTH_PRIMITIVE(add_saturated, u64)
SYNTH_PRIMITIVE(sub_saturated, u64)
SYNTH_PRIMITIVE(average, u64)
SYNTH_PRIMITIVE(and_not, u64)
SYNTH_PRIMITIVE(select, u64)
SYNTH_PRIMITIVE(shl, u64)
SYNTH_PRIMITIVE(shr, u64)
SYNTH_PRIMITIVE(rotl, u64)
SYNTH_PRIMITIVE(leading_zeros, u64)
SYNTH_PRIMITIVE(eq, u64)
SYNTH_PRIMITIVE(ne, u64)
SYNTH_PRIMITIVE(gt, u64)
SYNTH_PRIMITIVE(ge, u64)
SYNTH_PRIMITIVE(extend, u64)
SYNTH_PRIMITIVE(splat, u64)
SYNTH_PRIMITIVE(sign_bits, u8)
SYNTH_PRIMITIVE(shuffle, u8)
SYNTH_PRIMITIVE(widen, f64)
SYNTH_PRIMITIVE(narrow, f32)
SYNTH_PRIMITIVE(to_double, f64)
SYNTH_PRIMITIVE(to_single, f32)
SYNTH_PRIMITIVE(to_float, f32)
SYNTH_PRIMITIVE(from_integer, f64)
SYNTH_PRIMITIVE(to_integer, f64)
SYNTH_PRIMITIVE(byte_swap, u64)
SYNTH_PRIMITIVE(round_nearest, f32)
SYNTH_PRIMITIVE(round_to_zero, f32)
SYNTH_PRIMITIVE(round_up, f32)
SYNTH_PRIMITIVE(round_down, f32)
#undef SYNTH_PRIMITIVE

template <class T>
auto extract(const auto& vector, int host_lane) {
  return apply<Op::extract, T>(vector, V128::all<u32>(host_lane));
}

/// A vector with `value` in every lane.
template <class T>
V128 all(auto value) {
  return V128::all(static_cast<T>(value));
}

/// Runs any vector operation whose name is known only at run time. A scalar operand or result is
/// the low host doubleword.
V128 evaluate(Op op, Lane lane, V128 a, V128 b, V128 c);
/// The same for an operation on scalars.
V128 evaluate_scalar(Op op, Lane lane, u64 a, u64 b, u64 c);

}  // namespace synth::prim

#include "semantics/primitives.hpp"

#include <stdexcept>
#include <tuple>
#include <utility>

namespace synth::prim {
namespace {

using LaneTypes = std::tuple<u8, u16, u32, u64, s8, s16, s32, s64, f32, f64>;
constexpr auto lane_count = static_cast<std::size_t>(Lane::count);
constexpr auto entry_count = static_cast<std::size_t>(Op::count) * lane_count;

V128 as_vector(V128 value) { return value; }
V128 as_vector(u64 value) { return V128::from(std::array<u64, 2>{value, 0}); }

template <class Operand, Op O, class T>
constexpr bool is_defined() {
  constexpr bool is_float = std::is_floating_point_v<T>;
  if (O == Op::from_integer) return std::is_same_v<Operand, u64> && is_float;
  if (O >= Op::round_nearest && O <= Op::round_down)
    return std::is_same_v<Operand, V128> && is_float;
  if (std::is_same_v<Operand, u64>) {
    return !is_float && (O == Op::extend || O == Op::splat || (O < Op::extend && sizeof(T) == 8));
  }
  if (O == Op::extend || O == Op::splat) return false;
  if (O == Op::sign_bits || O == Op::shuffle) return std::is_same_v<T, u8>;
  if (O >= Op::widen || O == Op::sqrt || O == Op::fma) return is_float;
  return !is_float || O <= Op::max || is_comparison(O);
}

template <class Operand, std::size_t Index>
V128 entry(Operand a, Operand b, Operand c) {
  constexpr auto op = static_cast<Op>(Index / lane_count);
  using T = std::tuple_element_t<Index % lane_count, LaneTypes>;
  if constexpr (is_defined<Operand, op, T>()) {
    return as_vector(apply<op, T>(a, b, c));
  } else {
    throw std::logic_error("no such primitive");
  }
}

template <class Operand, std::size_t... Indices>
V128 dispatch(Op op, Lane lane, Operand a, Operand b, Operand c,
              std::index_sequence<Indices...> /*entries*/) {
  using Entry = V128 (*)(Operand, Operand, Operand);
  static constexpr std::array<Entry, entry_count> table{entry<Operand, Indices>...};
  return table[static_cast<std::size_t>(op) * lane_count + static_cast<std::size_t>(lane)](a, b, c);
}

}  // namespace

u64 widen_single(u32 single) {
  if ((single & 0x7F800000) != 0x7F800000)
    return std::bit_cast<u64>(f64{std::bit_cast<f32>(single)});
  return u64{single >> 31} << 63 | u64{0x7FF} << 52 | u64{single & 0x7FFFFF} << 29;
}

u32 narrow_double(u64 bits) {
  const u64 exponent = (bits >> 52) & 0x7FF;
  const auto high = static_cast<u32>(bits >> 32);
  if (exponent > 896) return (high & 0xC0000000) | (static_cast<u32>(bits >> 29) & 0x3FFFFFFF);
  const u64 significand = (bits & ((u64{1} << 52) - 1)) | u64{1} << 52;
  return (high & 0x80000000) | static_cast<u32>(significand >> std::min<u64>(926 - exponent, 63));
}

V128 evaluate(Op op, Lane lane, V128 a, V128 b, V128 c) {
  return dispatch(op, lane, a, b, c, std::make_index_sequence<entry_count>{});
}

V128 evaluate_scalar(Op op, Lane lane, u64 a, u64 b, u64 c) {
  return dispatch(op, lane, a, b, c, std::make_index_sequence<entry_count>{});
}

}  // namespace synth::prim

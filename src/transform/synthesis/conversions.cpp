#include "synth/isa/ppc.hpp"
#include "synth/isa/spu.hpp"
#include "transform/synthesis/rules.hpp"

namespace synth::transform {
namespace {

constexpr std::int64_t rebias = std::int64_t{1023 - 127} << 52;

/// The PPE converts only between int64 and float64.
Expansion on_ppe_scalar(Node x, DType to) {
  const DType from = x.dtype();
  if (is_float(from) && is_float(to)) return std::nullopt;
  if (is_float(from)) {
    const auto truncated = [](Node value) {
      return value.native(ppc::fctidz, DType::float64).bits();
    };
    if (to != DType::uint64) return truncated(x).as(to);
    const Node large = x >= 0x1p63;
    return (truncated(large.select(x - 0x1p63, x)).as(to) | large.as(to) << 63);
  }
  Node wide = x.as(DType::int64);
  if (from == DType::uint64) {
    // Halving keeps the lost bit as a sticky one, so there is still only one rounding.
    const Node half = ((x >> 1) | (x & 1)).as(DType::int64).as(to);
    return (wide < 0).select(half + half, wide.as(to));
  }
  if (from == DType::int64 && to == DType::float32) {
    // Likewise for the bits that a float64 would round away first.
    const Node sticky = (wide | ((wide & 0x7FF) + 0x7FF)) & ~0x7FF;
    wide = ((wide + (std::int64_t{1} << 53)).as_unsigned() < std::int64_t{1} << 54)
               .select(wide, sticky);
  }
  return wide.view(DType::float64).native(ppc::fcfid, DType::float64).as(to);
}

Node spu_single_to_double(Node x) {
  const Node bits = x.view(DType::uint32);
  const Node size = (bits & 0x7FFFFFFF).as(DType::int64);
  const Node result = (size << 29) + rebias + ((bits & 0x80000000).as(DType::int64) << 32);
  return ((bits & 0x7F800000).is(0)).select(result.like(0), result).view(DType::float64);
}

/// Truncates and saturates, as the SPU's own arithmetic does.
Node spu_double_to_single(Node x) {
  const Node high = x.bits().shift_in_zeros(32).as(DType::int32);
  const Node exponent = high & 0x7FF00000;
  const Node size = (x.bits() - rebias).shift_in_zeros(29).as(DType::int32) & 0x7FFFFFFF;
  const Node limited =
      (exponent > (1151 << 20)).select(size.like(0x7FFFFFFF), size) | (high & 0x80000000);
  return (exponent < (897 << 20)).select(size.like(0), limited).view(DType::float32);
}

/// A word placed in the fraction of 2^52 is exact.
Node spu_integer_to_double(Node x) {
  const auto of_word = [](Node word) {
    return (word.as(DType::int64) | std::int64_t{0x433} << 52).view(DType::float64) - 0x1p52;
  };
  if (x.width() == 64) {
    const Node high =
        x.shift_in_zeros(32).as(integer_dtype(4, is_signed(x.dtype()))).as(DType::float64);
    return high.fma(high.like(0x1p32), of_word(x.as(DType::uint32)));
  }
  return is_signed(x.dtype()) ? of_word(x.as(DType::uint32) ^ 0x80000000) - 0x1p31
                              : of_word(x.as(DType::uint32));
}

Node spu_double_to_integer(Node x) {
  const Node bits = x.view(DType::uint64);
  const Node significand = (bits << 11) | std::uint64_t{1} << 63;
  const Node size = significand.apply(Op::shr, bits.like(1086) - ((bits >> 52) & 0x7FF));
  return (bits.bits() < 0).select(-size, size);
}

Node on_spu_with_doubles(Node x, DType to) {
  if (to == DType::float64)
    return is_float(x.dtype()) ? spu_single_to_double(x) : spu_integer_to_double(x);
  if (!is_float(to)) return spu_double_to_integer(x.as(DType::float64)).as(to);
  if (is_float(x.dtype())) return spu_double_to_single(x);
  // The low bits of a large number must not round it up on the way.
  const Node size = x.apply(Op::abs).as_unsigned();
  const Node single =
      (size < std::int64_t{1} << 53).select(size, size & ~0x7FF).as(DType::float64).as(to);
  return (x < 0).select(-single, single);
}

}  // namespace

Expansion expand_conversion(const Operation& o) {
  const Node x = o.x;
  const DType from = x.dtype();
  const DType to = o.type.dtype;
  if (from == DType::boolean && is_integer(to) && !o.on_spu() && !o.is_vector())
    return std::nullopt;
  if (from == DType::boolean)
    return x.select(Node::of(x.builder(), to, 1).splat(x.lanes()),
                    Node::of(x.builder(), to, 0).splat(x.lanes()));
  if (to == DType::boolean) return ~x.is(0);
  if (!is_float(from) && !is_float(to)) return std::nullopt;
  if (!o.on_spu() && !o.is_vector()) return on_ppe_scalar(x, to);
  if (size_of(from) == 8 || size_of(to) == 8)
    return o.on_spu() ? on_spu_with_doubles(x, to) : o.by_lane();
  if (is_float(from)) {
    if (to != DType::uint32)
      return (o.on_spu() ? x.native(spu::cflts, DType::int32) : x.native(vmx::vctsxs, DType::int32))
          .as(to);
    return o.on_spu() ? x.native(spu::cfltu, to) : x.native(vmx::vctuxs, to);
  }
  if (from == DType::uint32)
    return o.on_spu() ? x.native(spu::cuflt, to) : x.native(vmx::vcfux, to);
  return o.on_spu() ? x.as(DType::int32).native(spu::csflt, to)
                    : x.as(DType::int32).native(vmx::vcfsx, to);
}

}  // namespace synth::transform

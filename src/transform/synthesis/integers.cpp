#include "synth/isa/ppc.hpp"
#include "synth/isa/spu.hpp"
#include "transform/synthesis/rules.hpp"

namespace synth::transform {
namespace {

auto by_size(Node x, auto bytes, auto halfwords, auto words) {
  return x.width() == 8 ? bytes : x.width() == 16 ? halfwords : words;
}

/// VMX's instruction for shl_by, shr_by or sar_by, with a count for each lane.
Node vmx_shift(Op op, Node x, Node count) {
  const auto mnemonic = op == Op::shl_by   ? by_size(x, vmx::vslb, vmx::vslh, vmx::vslw)
                        : op == Op::shr_by ? by_size(x, vmx::vsrb, vmx::vsrh, vmx::vsrw)
                                           : by_size(x, vmx::vsrab, vmx::vsrah, vmx::vsraw);
  return x.native(mnemonic, x.dtype(), count);
}

Node shift(const Operation& o) {
  const Node x = o.x;
  const bool fills = o.op == Op::shr && is_signed(x.dtype());
  const auto pick = [&](auto left, auto right, auto filling) {
    return o.op == Op::shl ? left : fills ? filling : right;
  };
  const Node count = o.y.as_unsigned().min(x.as_unsigned().like(x.width() - (fills ? 1 : 0)));
  if (!o.on_spu() && !o.is_vector())
    return x.native(pick(ppc::sld, ppc::srd, ppc::srad), DType::int64, count).as(x.dtype());
  if (x.width() == 64) {
    Node result = x;
    for (int step = 1; step < 64; step *= 2)
      result =
          (count & step).is(0).select(result, o.op == Op::shl ? result << step : result >> step);
    return count.is(64).select(x.like(0), result);
  }
  if (!o.on_spu()) {
    const Node shifted = vmx_shift(pick(Op::shl_by, Op::shr_by, Op::sar_by), x, count);
    return fills ? shifted : count.is(x.width()).select(x.like(0), shifted);
  }
  const Node wide =
      x.as(integer_dtype(o.is_vector() && x.width() < 32 ? 2 : 4, is_signed(x.dtype())));
  const Node amount = count.as(wide.dtype());
  const auto mnemonic = wide.width() == 16 ? pick(spu::shlh, spu::rothm, spu::rotmah)
                                           : pick(spu::shl, spu::rotm, spu::rotma);
  return wide.native(mnemonic, wide.dtype(), o.op == Op::shl ? amount : -amount).as(x.dtype());
}

Expansion shift_by_constant(const Operation& o) {
  const Node x = o.x;
  const bool lacks_bytes = o.on_spu() && o.is_vector() && x.width() == 8;
  if (o.op == Op::sar_by && (lacks_bytes || (x.width() == 64 && (o.on_spu() || o.is_vector())))) {
    const Node sign = (x < 0).select(x.like(-1), x.like(0));
    return (x ^ sign).shift_in_zeros(o.number) ^ sign;
  }
  if (lacks_bytes) {
    const Node pairs = x.view(DType::uint16);
    return o.op == Op::shl_by ? (pairs << o.number).view(x.dtype()) & (0xFF << o.number)
                              : (pairs >> o.number).view(x.dtype()) & (0xFF >> o.number);
  }
  if (o.on_spu() || !o.is_vector() || x.width() == 64) return std::nullopt;
  // Only the low bits of the count matter, and a number in -16..15 loads in one instruction.
  return vmx_shift(o.op, x, x.like(o.number < 16 ? o.number : o.number - 32));
}

Node count_ones(const Operation& o) {
  Node x = o.x.as_unsigned();
  if (o.on_spu()) {
    x = x.native(spu::cntb, x.dtype());
  } else {
    x = x - ((x >> 1) & 0x5555555555555555);
    x = (x & 0x3333333333333333) + ((x >> 2) & 0x3333333333333333);
    x = (x + (x >> 4)) & 0x0F0F0F0F0F0F0F0F;
  }
  for (int step = 8; step < x.width(); step *= 2) x = x + (x >> step);
  return (x & 0xFF).as(o.x.dtype());
}

Node extreme(const Operation& o) {
  const Node x = o.x;
  if (o.on_spu() || !o.is_vector() || x.width() == 64)
    return (o.op == Op::min ? x < o.y : x > o.y).select(x, o.y);
  const auto least = is_signed(x.dtype()) ? by_size(x, vmx::vminsb, vmx::vminsh, vmx::vminsw)
                                          : by_size(x, vmx::vminub, vmx::vminuh, vmx::vminuw);
  const auto most = is_signed(x.dtype()) ? by_size(x, vmx::vmaxsb, vmx::vmaxsh, vmx::vmaxsw)
                                         : by_size(x, vmx::vmaxub, vmx::vmaxuh, vmx::vmaxuw);
  return x.native(o.op == Op::min ? least : most, x.dtype(), o.y);
}

/// Vectors of 64-bit integers, as pairs of words.
Expansion expand_doubleword_lanes(const Operation& o) {
  if (is_bitwise(o.op) || (o.on_spu() && o.op <= Op::mul)) return std::nullopt;
  if (o.op == Op::mul) return o.by_lane();
  const Node x = o.x.view(DType::uint32);
  const Node zero = x.like(0);
  const auto moved_up = [&](Node words) {
    return words.permute(zero, [](int b) { return b % 8 < 4 ? b + 4 : 16; });
  };
  const auto moved_down = [&](Node words) {
    return words.permute(zero, [](int b) { return b % 8 < 4 ? 16 : b - 4; });
  };
  const auto mask = [&](Node condition) { return condition.select(~zero, zero); };
  const auto done = [&](Node words) { return words.view(o.x.dtype()); };
  const int n = o.number;
  if (o.op == Op::shl_by)
    return done(n >= 32 ? moved_up(x) << (n - 32) : (x << n) | (moved_up(x) >> (32 - n)));
  if (o.op == Op::shr_by)
    return done(n >= 32 ? moved_down(x) >> (n - 32) : (x >> n) | (moved_down(x) << (32 - n)));
  const Node y = o.y.view(DType::uint32);
  if (o.op == Op::add) return done(x + y - moved_up(mask(x + y < x)));
  if (o.op == Op::sub) return done(x - y + moved_up(mask(x < y)));
  const Node same = mask(x.is(y));
  const Node high_less = mask(is_signed(o.x.dtype()) ? x.bits() < y.bits() : x < y);
  const Node high =
      o.op == Op::equal ? same & moved_up(same) : high_less | (same & moved_up(mask(x < y)));
  return done(high.permute(high, [](int b) { return b & ~4; })).view(DType::boolean);
}

}  // namespace

Expansion expand_integer(const Operation& o) {
  switch (o.op) {
    case Op::neg: return o.x.like(0) - o.x;
    case Op::abs: return is_signed(o.x.dtype()) ? o.x.max(-o.x) : o.x;
    case Op::min:
    case Op::max: return extreme(o);
    case Op::div:
    case Op::rem:
    case Op::floor_div:
    case Op::floor_mod: return divide_integers(o);
    case Op::popcount: return count_ones(o);
    case Op::shl:
    case Op::shr: return shift(o);
    case Op::shl_by:
    case Op::shr_by:
    case Op::sar_by:
      if (const Expansion expansion = shift_by_constant(o)) return expansion;
      break;
    case Op::less_equal: return ~(o.y < o.x);
    default: break;
  }
  return o.is_vector() && o.x.width() == 64 ? expand_doubleword_lanes(o) : std::nullopt;
}

}  // namespace synth::transform

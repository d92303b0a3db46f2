// SPU floating-point instructions. See instructions.hpp for `m`.
#pragma once

#include "machine/trap.hpp"
#include "semantics/spu_float.hpp"
#include "semantics/spu_integer.hpp"

namespace synth::semantics::spu {

void single(auto& m, SpuFloatOp op, int rt, int ra, int rb, int rc) {
  set(m, rt, m.spu_single(op, r(m, ra), r(m, rb), r(m, rc)));
}
void fa(auto& m, int rt, int ra, int rb) { single(m, SpuFloatOp::add, rt, ra, rb, rb); }
void fs(auto& m, int rt, int ra, int rb) { single(m, SpuFloatOp::sub, rt, ra, rb, rb); }
void fm(auto& m, int rt, int ra, int rb) { single(m, SpuFloatOp::mul, rt, ra, rb, rb); }
void fma(auto& m, int rt, int ra, int rb, int rc) { single(m, SpuFloatOp::madd, rt, ra, rb, rc); }
void fms(auto& m, int rt, int ra, int rb, int rc) { single(m, SpuFloatOp::msub, rt, ra, rb, rc); }
void fnms(auto& m, int rt, int ra, int rb, int rc) { single(m, SpuFloatOp::nmsub, rt, ra, rb, rc); }

// With no NaNs and with denormals as zero, singles compare as integers do.

auto magnitude_key(const auto& x) {
  const auto size = x & all<u32>(0x7FFFFFFF);
  return size & p::gt<s32>(size, all<u32>(0x007FFFFF));
}
auto order_key(const auto& x) {
  const auto negative = p::shr<s32>(x, all<u32>(31));
  return p::sub<u32>(magnitude_key(x) ^ negative, negative);
}

void fceq(auto& m, int rt, int ra, int rb) {
  set(m, rt, p::eq<u32>(order_key(r(m, ra)), order_key(r(m, rb))));
}
void fcgt(auto& m, int rt, int ra, int rb) {
  set(m, rt, p::gt<s32>(order_key(r(m, ra)), order_key(r(m, rb))));
}
void fcmeq(auto& m, int rt, int ra, int rb) {
  set(m, rt, p::eq<u32>(magnitude_key(r(m, ra)), magnitude_key(r(m, rb))));
}
void fcmgt(auto& m, int rt, int ra, int rb) {
  set(m, rt, p::gt<s32>(magnitude_key(r(m, ra)), magnitude_key(r(m, rb))));
}

// Estimates

/// `rest` gives the sign and the exponent, and the table the fraction. A zero gives exponent 255.
template <class M>
void estimate(M& m, int rt, const typename M::Vec& x, bool of_roots, const typename M::Vec& rest) {
  const int quadwords = of_roots ? 4 : 2;
  const auto index = p::shr<u32>(x, all<u32>(18)) & all<u32>(16 * quadwords - 1);
  std::array<typename M::Vec, 3> bytes{};
  for (int part = 0; part < quadwords; ++part) {
    // The top bit is clear only in the low byte, and only if this quadword has the entry.
    const auto control = p::add<u32>(index ^ all<u32>(16 * part), all<u32>(0x80808070));
    for (int byte = 0; byte < 3; ++byte)
      bytes[byte] =
          bytes[byte] | p::shuffle(typename M::Vec(estimate_table(of_roots)[byte][part]), control);
  }
  const auto usual =
      rest | bytes[0] | p::shl<u32>(bytes[1], all<u32>(8)) | p::shl<u32>(bytes[2], all<u32>(16));
  const auto is_zero = p::eq<u32>(exponent_of(x), V128{});
  set(m, rt, m.repair(usual, is_zero, [&] {
    return m.call(spu_divide_by_zero, 0, usual | (is_zero & all<u32>(0x7F800000)), is_zero);
  }));
}
void frest(auto& m, int rt, int ra) {
  const auto exponent = p::max<s32>(p::sub<u32>(all<u32>(253), exponent_of(r(m, ra))), V128{});
  estimate(m, rt, r(m, ra), false,
           p::shl<u32>(exponent, all<u32>(23)) | (r(m, ra) & all<u32>(0x80000000)));
}
void frsqest(auto& m, int rt, int ra) {
  const auto half = p::shr<u32>(p::add<u32>(exponent_of(r(m, ra)), all<u32>(1)), all<u32>(1));
  estimate(m, rt, r(m, ra), true, p::shl<u32>(p::sub<u32>(all<u32>(190), half), all<u32>(23)));
}

/// The fraction is worked out in 32 bits. If it borrows, the exponent is one less.
void fi(auto& m, int rt, int ra, int rb) {
  const auto entry = r(m, rb);
  const auto power = entry & all<u32>(0xFF800000);
  const auto base = p::shl<u32>(entry & all<u32>(0x7FFC00), all<u32>(9));
  const auto drop = p::mul<u32>(entry & all<u32>(0x3FF), r(m, ra) & all<u32>(0x7FFFF));
  const auto fraction = p::sub<u32>(base, drop);
  const auto borrows = p::gt<u32>(drop, base);
  const auto low_bits =
      p::select(borrows, p::shr<s32>(fraction, all<u32>(8)), p::shr<u32>(fraction, all<u32>(9)));
  const auto is_extreme = p::gt<u32>(p::sub<u32>(exponent_of(entry), all<u32>(2)), all<u32>(252));
  set(m, rt, m.repair(p::add<u32>(power, low_bits), is_extreme, [&] {
    return m.call(spu_scale_estimate, 0, power, fraction, borrows);
  }));
}

// Conversions

void cflts(auto& m, int rt, int ra, int scale) {
  set(m, rt, scaled_integers<s32>(r(m, ra), scale).first);
}
void cfltu(auto& m, int rt, int ra, int scale) {
  set(m, rt, scaled_integers<u32>(r(m, ra), scale).first);
}

/// Drops the bits that a float cannot hold first, so the host's rounding mode does not matter.
template <class M>
void to_single(M& m, int rt, const typename M::Vec& size, const auto& signs, int scale) {
  const auto leading = p::shr<u32>(p::to_float(p::shr<u32>(size, all<u32>(24))), all<u32>(23));
  const auto excess = p::max<s32>(p::sub<u32>(leading, all<u32>(126)), V128{});
  const auto whole = p::to_float(p::shr<u32>(size, excess));
  const auto adjustment = p::sub<u32>(excess, all<u32>(scale & 0x7F));
  const auto zero = p::eq<u32>(size, V128{});
  const auto scaled = p::add<u32>(whole, p::shl<u32>(adjustment, all<u32>(23)));
  const auto tiny = p::and_not(p::gt<s32>(all<u32>(0x800000), scaled), zero);
  const auto result = p::and_not(scaled | signs, zero);
  set(m, rt, m.repair(result, tiny, [&] { return m.call(spu_underflow, 0, result, tiny); }));
}
void cuflt(auto& m, int rt, int ra, int scale) { to_single(m, rt, r(m, ra), V128{}, scale); }
void csflt(auto& m, int rt, int ra, int scale) {
  const auto negative = p::shr<s32>(r(m, ra), all<u32>(31));
  to_single(m, rt, p::sub<u32>(r(m, ra) ^ negative, negative), negative & all<u32>(0x80000000),
            scale);
}

// Double precision

void doubles(auto& m, SpuDoubleOp op, int rt, int ra, int rb, int rc) {
  set(m, rt, m.spu_double(op, r(m, ra), r(m, rb), r(m, rc)));
}
void dfa(auto& m, int rt, int ra, int rb) { doubles(m, SpuDoubleOp::add, rt, ra, rb, rb); }
void dfs(auto& m, int rt, int ra, int rb) { doubles(m, SpuDoubleOp::sub, rt, ra, rb, rb); }
void dfm(auto& m, int rt, int ra, int rb) { doubles(m, SpuDoubleOp::mul, rt, ra, rb, rb); }
void dfma(auto& m, int rt, int ra, int rb) { doubles(m, SpuDoubleOp::madd, rt, ra, rb, rt); }
void dfms(auto& m, int rt, int ra, int rb) { doubles(m, SpuDoubleOp::msub, rt, ra, rb, rt); }
void dfnms(auto& m, int rt, int ra, int rb) { doubles(m, SpuDoubleOp::nmsub, rt, ra, rb, rt); }
void dfnma(auto& m, int rt, int ra, int rb) { doubles(m, SpuDoubleOp::nmadd, rt, ra, rb, rt); }
void fesd(auto& m, int rt, int ra) { doubles(m, SpuDoubleOp::extend, rt, ra, ra, ra); }
void frds(auto& m, int rt, int ra) { doubles(m, SpuDoubleOp::round, rt, ra, ra, ra); }

void on_powerxcell(auto& m, int rt, auto compute) {
  m.interpret([=](auto& spu) {
    if (!spu.is_powerxcell)
      throw machine::Trap("only the PowerXCell 8i has this instruction; choose that model");
    spu.state[slot::spu(rt)] = compute(spu.state);
  });
}
void compare_doubles(auto& m, SpuDoubleTest test, int rt, int ra, int rb) {
  on_powerxcell(m, rt, [=](machine::State& s) {
    return spu_compare_doubles(s, test, s[slot::spu(ra)], s[slot::spu(rb)]);
  });
}
void dfceq(auto& m, int rt, int ra, int rb) {
  compare_doubles(m, SpuDoubleTest::equal, rt, ra, rb);
}
void dfcgt(auto& m, int rt, int ra, int rb) {
  compare_doubles(m, SpuDoubleTest::greater, rt, ra, rb);
}
void dfcmeq(auto& m, int rt, int ra, int rb) {
  compare_doubles(m, SpuDoubleTest::equal_magnitude, rt, ra, rb);
}
void dfcmgt(auto& m, int rt, int ra, int rb) {
  compare_doubles(m, SpuDoubleTest::greater_magnitude, rt, ra, rb);
}
void dftsv(auto& m, int rt, int ra, int classes) {
  on_powerxcell(m, rt,
                [=](machine::State& s) { return spu_test_doubles(s[slot::spu(ra)], classes); });
}

// The status register

void fscrrd(auto& m, int rt) {
  m.interpret([=](auto& spu) { spu.state[slot::spu(rt)] = spu.state.fpscr; });
}
void fscrwr(auto& m, int /*unused*/, int ra) {
  m.interpret([=](auto& spu) {
    spu.state.fpscr = spu.state[slot::spu(ra)] & V128::of(0xF07, 0x3F07, 0x3F07, 0xF07);
  });
}

}  // namespace synth::semantics::spu

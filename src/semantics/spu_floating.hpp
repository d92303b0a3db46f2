// SPU floating-point instructions. See instructions.hpp for `m`.
#pragma once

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

}  // namespace synth::semantics::spu

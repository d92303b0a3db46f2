// VMX loads, stores and permutations. See instructions.hpp for `m`.
#pragma once

#include "semantics/ppc_memory.hpp"
#include "semantics/vmx_integer.hpp"

namespace synth::semantics::ppc {

void lvx(auto& m, int vt, int ra, int rb) {
  set_v(m, vt, m.load(V128{}, indexed(m, ra, rb) & ~u64{15}));
}
void stvx(auto& m, int vs, int ra, int rb) {
  m.store(V128{}, indexed(m, ra, rb) & ~u64{15}, v(m, vs));
}

auto misalignment(auto& m, int ra, int rb) { return p::splat<u8>(indexed(m, ra, rb) & u64{15}); }
void lvsl(auto& m, int vt, int ra, int rb) {
  set_v(m, vt, p::add<u8>(byte_numbers(), misalignment(m, ra, rb)));
}
void lvsr(auto& m, int vt, int ra, int rb) {
  set_v(m, vt, p::sub<u8>(byte_numbers() | all<u8>(16), misalignment(m, ra, rb)));
}

void vperm(auto& m, int vt, int va, int vb, int vc) {
  set_v(m, vt, permute(v(m, va), v(m, vb), v(m, vc)));
}
void vsldoi(auto& m, int vt, int va, int vb, int count) {
  set_v(m, vt, permute(v(m, va), v(m, vb), p::add<u8>(byte_numbers(), all<u8>(count))));
}
void vspltb(auto& m, int vt, int vb, int lane) { set_v(m, vt, splat_lane<u8>(v(m, vb), lane)); }
void vsplth(auto& m, int vt, int vb, int lane) { set_v(m, vt, splat_lane<u16>(v(m, vb), lane)); }
void vspltw(auto& m, int vt, int vb, int lane) { set_v(m, vt, splat_lane<u32>(v(m, vb), lane)); }
void vspltisb(auto& m, int vt, int value) { set_v(m, vt, all<u8>(value)); }
void vspltish(auto& m, int vt, int value) { set_v(m, vt, all<u16>(value)); }
void vspltisw(auto& m, int vt, int value) { set_v(m, vt, all<u32>(value)); }

}  // namespace synth::semantics::ppc

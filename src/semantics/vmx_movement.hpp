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

// Parts of quadwords

void lvlx(auto& m, int vt, int ra, int rb) {
  set_v(m, vt,
        shift_bytes_left(m.load(V128{}, indexed(m, ra, rb) & ~u64{15}), misalignment(m, ra, rb)));
}
/// At an aligned address it takes no byte and must not fault, so it then reads its own code.
void lvrx(auto& m, int vt, int ra, int rb) {
  const auto address = indexed(m, ra, rb);
  const auto quadword = m.load(V128{}, p::select(address & u64{15}, address, m.pc()) & ~u64{15});
  set_v(m, vt, shift_bytes_right(quadword, p::sub<u8>(all<u8>(16), misalignment(m, ra, rb))));
}

void store_part(auto& ppe, bool left, int vs, u64 address) {
  const u64 offset = address % 16;
  const machine::Cursor from{reinterpret_cast<std::byte*>(&ppe.state[slot::vr(vs)]),
                             left ? 0 : 16 - offset, 3};
  const u64 size = left ? 16 - offset : offset;
  if (size != 0)
    ppe.write(left ? address : address - offset, from, size, machine::Memory::Access::quadword);
}
void stvlx(auto& m, int vs, int ra, int rb) {
  m.interpret([&](auto& ppe) { store_part(ppe, true, vs, indexed(m, ra, rb)); });
}
void stvrx(auto& m, int vs, int ra, int rb) {
  m.interpret([&](auto& ppe) { store_part(ppe, false, vs, indexed(m, ra, rb)); });
}

template <class T>
void store_element(auto& m, int vs, int ra, int rb) {
  const auto address = indexed(m, ra, rb) & ~u64{sizeof(T) - 1};
  m.store(T{}, address,
          p::extract<T>(rotate_bytes(v(m, vs), p::splat<u8>(address & u64{15})), host_lane<T>(0)));
}
void stvebx(auto& m, int vs, int ra, int rb) { store_element<u8>(m, vs, ra, rb); }
void stvehx(auto& m, int vs, int ra, int rb) { store_element<u16>(m, vs, ra, rb); }
void stvewx(auto& m, int vs, int ra, int rb) { store_element<u32>(m, vs, ra, rb); }

// Shifts of the whole register

auto bit_count(auto& m, int vb) { return splat_lane<u32>(v(m, vb), 3) & all<u32>(7); }
auto byte_count(auto& m, int vb) {
  return p::shr<u16>(splat_lane<u8>(v(m, vb), 15), all<u16>(3)) & all<u8>(15);
}
void vsl(auto& m, int vt, int va, int vb) {
  set_v(m, vt, shift_bits_left(v(m, va), shift_bytes_left(v(m, va), all<u8>(4)), bit_count(m, vb)));
}
void vsr(auto& m, int vt, int va, int vb) {
  set_v(m, vt, shift_bits_right(v(m, va), bit_count(m, vb)));
}
void vslo(auto& m, int vt, int va, int vb) {
  set_v(m, vt, shift_bytes_left(v(m, va), byte_count(m, vb)));
}
void vsro(auto& m, int vt, int va, int vb) {
  set_v(m, vt, shift_bytes_right(v(m, va), byte_count(m, vb)));
}

// Merging, packing and unpacking

/// Interleaves lanes of `size` bytes, from byte `first` on.
auto merged(const auto& a, const auto& b, int size, int first) {
  return permute(a, b, V128::bytes([=](int i) {
                   return i / size % 2 * 16 + first + i / (2 * size) * size + i % size;
                 }));
}
void vmrghb(auto& m, int vt, int va, int vb) { set_v(m, vt, merged(v(m, va), v(m, vb), 1, 0)); }
void vmrghh(auto& m, int vt, int va, int vb) { set_v(m, vt, merged(v(m, va), v(m, vb), 2, 0)); }
void vmrghw(auto& m, int vt, int va, int vb) { set_v(m, vt, merged(v(m, va), v(m, vb), 4, 0)); }
void vmrglb(auto& m, int vt, int va, int vb) { set_v(m, vt, merged(v(m, va), v(m, vb), 1, 8)); }
void vmrglh(auto& m, int vt, int va, int vb) { set_v(m, vt, merged(v(m, va), v(m, vb), 2, 8)); }
void vmrglw(auto& m, int vt, int va, int vb) { set_v(m, vt, merged(v(m, va), v(m, vb), 4, 8)); }

/// The low halves of the lanes, each of `size` bytes.
auto packed(const auto& a, const auto& b, int size) {
  return permute(a, b, V128::bytes([=](int i) { return i / size * 2 * size + size + i % size; }));
}
template <class T, class Narrow>
void pack_saturated(auto& m, int vt, int va, int vb) {
  const auto a = clamped<T, Narrow>(v(m, va));
  const auto b = clamped<T, Narrow>(v(m, vb));
  set_saturated(m, vt, std::pair(packed(a.first, b.first, sizeof(Narrow)), a.second | b.second));
}
void vpkuhum(auto& m, int vt, int va, int vb) { set_v(m, vt, packed(v(m, va), v(m, vb), 1)); }
void vpkuwum(auto& m, int vt, int va, int vb) { set_v(m, vt, packed(v(m, va), v(m, vb), 2)); }
void vpkuhus(auto& m, int vt, int va, int vb) { pack_saturated<u16, u8>(m, vt, va, vb); }
void vpkuwus(auto& m, int vt, int va, int vb) { pack_saturated<u32, u16>(m, vt, va, vb); }
void vpkshus(auto& m, int vt, int va, int vb) { pack_saturated<s16, u8>(m, vt, va, vb); }
void vpkswus(auto& m, int vt, int va, int vb) { pack_saturated<s32, u16>(m, vt, va, vb); }
void vpkshss(auto& m, int vt, int va, int vb) { pack_saturated<s16, s8>(m, vt, va, vb); }
void vpkswss(auto& m, int vt, int va, int vb) { pack_saturated<s32, s16>(m, vt, va, vb); }

template <class Wide>
auto unpacked(auto& m, int vb, int first) {
  return high_half<Wide>(merged(v(m, vb), V128{}, sizeof(Wide) / 2, first));
}
void vupkhsb(auto& m, int vt, int vb) { set_v(m, vt, unpacked<s16>(m, vb, 0)); }
void vupklsb(auto& m, int vt, int vb) { set_v(m, vt, unpacked<s16>(m, vb, 8)); }
void vupkhsh(auto& m, int vt, int vb) { set_v(m, vt, unpacked<s32>(m, vb, 0)); }
void vupklsh(auto& m, int vt, int vb) { set_v(m, vt, unpacked<s32>(m, vb, 8)); }

// A pixel has fields of 1, 5, 5 and 5 bits, or else a byte for each.
void vpkpx(auto& m, int vt, int va, int vb) {
  const auto pixel = [](const auto& x) {
    const auto field = [&](int shift, u32 mask) {
      return p::shr<u32>(x, all<u32>(shift)) & all<u32>(mask);
    };
    return field(9, 0xFC00) | field(6, 0x03E0) | field(3, 0x001F);
  };
  set_v(m, vt, packed(pixel(v(m, va)), pixel(v(m, vb)), 2));
}
void unpack_pixels(auto& m, int vt, int vb, int first) {
  const auto x = unpacked<s32>(m, vb, first);
  const auto field = [&](int shift, u32 mask) {
    return p::shl<u32>(x, all<u32>(shift)) & all<u32>(mask);
  };
  set_v(m, vt, field(0, 0xFF00001F) | field(6, 0x1F0000) | field(3, 0x1F00));
}
void vupkhpx(auto& m, int vt, int vb) { unpack_pixels(m, vt, vb, 0); }
void vupklpx(auto& m, int vt, int vb) { unpack_pixels(m, vt, vb, 8); }

}  // namespace synth::semantics::ppc

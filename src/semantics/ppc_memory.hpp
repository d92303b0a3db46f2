// PowerPC loads and stores. See instructions.hpp for `m`.
#pragma once

#include "machine/memory.hpp"
#include "semantics/ppc_integer.hpp"

namespace synth::semantics::ppc {

auto indexed(auto& m, int ra, int rb) { return r_or_zero(m, ra) + r(m, rb); }

template <class T>
void load(auto& m, int target, const auto& address) {
  const auto bits = m.load(p::Bits<T>{}, address);
  if constexpr (std::is_same_v<T, f32>) {
    m.set(slot::fpr(target), p::widen(p::splat<u32>(bits)));
  } else if constexpr (std::is_same_v<T, f64>) {
    m.set(slot::fpr(target), p::splat<u64>(bits));
  } else {
    m.set(slot::gpr(target), p::extend<T>(bits));
  }
}

template <class T>
void store(auto& m, int source, const auto& address) {
  if constexpr (std::is_same_v<T, f32>) {
    m.store(u32{}, address, p::extract<u32>(p::narrow(m.get(slot::fpr(source))), 0));
  } else if constexpr (std::is_same_v<T, f64>) {
    m.store(u64{}, address, p::extract<u64>(m.get(slot::fpr(source)), 0));
  } else {
    m.store(T{}, address, r(m, source));
  }
}

#define SYNTH_ACCESS(name, access)                                                                 \
  void name(auto& m, int data, int d, int ra) { access(m, data, r_or_zero(m, ra) + constant(d)); } \
  void name##u(auto& m, int data, int d, int ra) {                                                 \
    const auto address = r(m, ra) + constant(d);                                                   \
    access(m, data, address);                                                                      \
    m.set(slot::gpr(ra), address);                                                                 \
  }                                                                                                \
  void name##x(auto& m, int data, int ra, int rb) { access(m, data, indexed(m, ra, rb)); }         \
  void name##ux(auto& m, int data, int ra, int rb) {                                               \
    const auto address = r(m, ra) + r(m, rb);                                                      \
    access(m, data, address);                                                                      \
    m.set(slot::gpr(ra), address);                                                                 \
  }
SYNTH_ACCESS(lbz, load<u8>)
SYNTH_ACCESS(lhz, load<u16>)
SYNTH_ACCESS(lha, load<s16>)
SYNTH_ACCESS(lwz, load<u32>)
SYNTH_ACCESS(lwa, load<s32>)
SYNTH_ACCESS(ld, load<u64>)
SYNTH_ACCESS(lfs, load<f32>)
SYNTH_ACCESS(lfd, load<f64>)
SYNTH_ACCESS(stb, store<u8>)
SYNTH_ACCESS(sth, store<u16>)
SYNTH_ACCESS(stw, store<u32>)
SYNTH_ACCESS(std, store<u64>)
SYNTH_ACCESS(stfs, store<f32>)
SYNTH_ACCESS(stfd, store<f64>)
#undef SYNTH_ACCESS

template <class T>
auto reversed(const auto& value) {
  return p::byte_swap(value) >> (64 - 8 * sizeof(T));
}
template <class T>
void load_reversed(auto& m, int rt, int ra, int rb) {
  m.set(slot::gpr(rt), reversed<T>(m.load(T{}, indexed(m, ra, rb))));
}
void lhbrx(auto& m, int rt, int ra, int rb) { load_reversed<u16>(m, rt, ra, rb); }
void lwbrx(auto& m, int rt, int ra, int rb) { load_reversed<u32>(m, rt, ra, rb); }
void ldbrx(auto& m, int rt, int ra, int rb) { load_reversed<u64>(m, rt, ra, rb); }
void sthbrx(auto& m, int rs, int ra, int rb) {
  m.store(u16{}, indexed(m, ra, rb), reversed<u16>(r(m, rs)));
}
void stwbrx(auto& m, int rs, int ra, int rb) {
  m.store(u32{}, indexed(m, ra, rb), reversed<u32>(r(m, rs)));
}
void stdbrx(auto& m, int rs, int ra, int rb) {
  m.store(u64{}, indexed(m, ra, rb), reversed<u64>(r(m, rs)));
}
void stfiwx(auto& m, int fs, int ra, int rb) {
  m.store(u32{}, indexed(m, ra, rb), p::extract<u64>(m.get(slot::fpr(fs)), 0));
}

// Strings move four bytes to or from each register of a run, which wraps from r31 to r0.

using StringWords = std::array<u32, 32>;
inline machine::Cursor cursor(StringWords& words) {
  return {reinterpret_cast<std::byte*>(words.data()), 0, 3};
}

void read_string(auto& ppe, int rt, u64 address, u64 size) {
  StringWords words{};
  if (size != 0) ppe.read(address, cursor(words), size, machine::Memory::Access::scalar);
  for (int i = 0; u64{4} * i < size; ++i) ppe.state[slot::gpr((rt + i) % 32)] = words[i];
}
void write_string(auto& ppe, int rs, u64 address, u64 size) {
  StringWords words{};
  for (int i = 0; i < 32; ++i) words[i] = static_cast<u32>(ppe.state[slot::gpr((rs + i) % 32)]);
  if (size != 0) ppe.write(address, cursor(words), size, machine::Memory::Access::scalar);
}

void load_string(auto& m, int rt, const auto& address, const auto& size) {
  m.interpret([&](auto& ppe) { read_string(ppe, rt, address, size); });
}
void store_string(auto& m, int rs, const auto& address, const auto& size) {
  m.interpret([&](auto& ppe) { write_string(ppe, rs, address, size); });
}
void lmw(auto& m, int rt, int d, int ra) {
  load_string(m, rt, r_or_zero(m, ra) + constant(d), constant(128 - 4 * rt));
}
void stmw(auto& m, int rs, int d, int ra) {
  store_string(m, rs, r_or_zero(m, ra) + constant(d), constant(128 - 4 * rs));
}
void lswi(auto& m, int rt, int ra, int size) {
  load_string(m, rt, r_or_zero(m, ra), constant(size));
}
void stswi(auto& m, int rs, int ra, int size) {
  store_string(m, rs, r_or_zero(m, ra), constant(size));
}
void lswx(auto& m, int rt, int ra, int rb) {
  load_string(m, rt, indexed(m, ra, rb), m.get(slot::xer_count));
}
void stswx(auto& m, int rs, int ra, int rb) {
  store_string(m, rs, indexed(m, ra, rb), m.get(slot::xer_count));
}

}  // namespace synth::semantics::ppc

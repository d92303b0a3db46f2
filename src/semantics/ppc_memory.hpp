// PowerPC loads and stores. See instructions.hpp for `m`.
#pragma once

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

}  // namespace synth::semantics::ppc

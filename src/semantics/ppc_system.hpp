// PowerPC reservations, ordering, caches, traps and system calls. See instructions.hpp for `m`.
#pragma once

#include <atomic>

#include "machine/core.hpp"
#include "semantics/ppc_memory.hpp"

namespace synth::semantics::ppc {

void load_and_reserve(auto& m, unsigned size, int rt, int ra, int rb) {
  m.interpret([&](auto& ppe) {
    u64 value = 0;
    if (ppe.reservation.is_held()) ppe.hurry();  // it polls
    ppe.reservation.load(ppe.memory, indexed(m, ra, rb), machine::cursor_at(value, size), size);
    m.set(slot::gpr(rt), value);
  });
}
void store_conditional(auto& m, unsigned size, int rs, int ra, int rb) {
  m.interpret([&](auto& ppe) {
    u64 value = ppe.state[slot::gpr(rs)];
    const machine::Reservation::Outcome outcome = ppe.reservation.store_conditional(
        ppe.memory, indexed(m, ra, rb), machine::cursor_at(value, size), size);
    if (outcome.ended_a_wait) ppe.alert_peers();
    set_field(m, 0, u64{0}, u64{0}, u64{outcome.stored}, m.get(slot::so));
  });
}
void lwarx(auto& m, int rt, int ra, int rb) { load_and_reserve(m, 4, rt, ra, rb); }
void ldarx(auto& m, int rt, int ra, int rb) { load_and_reserve(m, 8, rt, ra, rb); }
void stwcx_rc(auto& m, int rs, int ra, int rb) { store_conditional(m, 4, rs, ra, rb); }
void stdcx_rc(auto& m, int rs, int ra, int rb) { store_conditional(m, 8, rs, ra, rb); }

inline V128 fence(machine::State& /*state*/, int /*variant*/, V128 a, V128 /*b*/, V128 /*c*/) {
  // Unlike a fence, this is understood by race detectors.
  static std::atomic<unsigned> order;
  order.fetch_add(1);
  return a;
}
void sync(auto& m) { m.call(fence, 0, V128{}); }
void eieio(auto& m) { sync(m); }
void isync(auto& m) { sync(m); }

/// An instruction that changes only timing. Changed code needs no help to run as changed.
void hint(auto& /*m*/) {}

void dcbz(auto& m, int ra, int rb) {
  m.interpret([&](auto& ppe) {
    StringWords zeros{};
    ppe.write(indexed(m, ra, rb) & ~u64{127}, cursor(zeros), 128,
              machine::Memory::Access::quadword);
  });
}

template <class M>
void trap(M& m, int conditions, const auto& a, const auto& b) {
  const std::array<typename M::Int, 5> tests{p::gt(a, b), p::gt(b, a), p::eq(a, b),
                                             p::gt<s64>(a, b), p::gt<s64>(b, a)};
  typename M::Int holds = 0;
  for (int i = 0; i < 5; ++i) {
    if (((conditions >> i) & 1) != 0) holds = holds | tests[i];
  }
  m.trap_if(holds, "the trap condition holds");
}
void td(auto& m, int to, int ra, int rb) { trap(m, to, r(m, ra), r(m, rb)); }
void tdi(auto& m, int to, int ra, int si) { trap(m, to, r(m, ra), constant(si)); }
void tw(auto& m, int to, int ra, int rb) {
  trap(m, to, p::extend<s32>(r(m, ra)), p::extend<s32>(r(m, rb)));
}
void twi(auto& m, int to, int ra, int si) { trap(m, to, p::extend<s32>(r(m, ra)), constant(si)); }

void sc(auto& m) {
  m.interpret([](auto& ppe) { ppe.status = machine::Status::calling; });
}

}  // namespace synth::semantics::ppc

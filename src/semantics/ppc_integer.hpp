// PowerPC integer arithmetic, logic, rotates and comparisons. See instructions.hpp for `m`.
#pragma once

#include "machine/state.hpp"
#include "semantics/lanes.hpp"

namespace synth::semantics::ppc {

namespace slot = machine::slot;

auto r(auto& m, int n) { return m.get(slot::gpr(n)); }
template <class M>
typename M::Int r_or_zero(M& m, int n) {
  return n == 0 ? typename M::Int(0) : r(m, n);
}

void set_field(auto& m, int field, const auto& lt, const auto& gt, const auto& eq, const auto& so) {
  m.set(slot::cr_bit(4 * field), lt);
  m.set(slot::cr_bit(4 * field + 1), gt);
  m.set(slot::cr_bit(4 * field + 2), eq);
  m.set(slot::cr_bit(4 * field + 3), so);
}

template <class T>
void compare(auto& m, int field, const auto& a, const auto& b) {
  set_field(m, field, p::gt<T>(b, a), p::gt<T>(a, b), p::eq(a, b), m.get(slot::so));
}

/// Writes an integer result, and cr0 in a record form.
void result(auto& m, int rt, const auto& value) {
  m.set(slot::gpr(rt), value);
  if (m.is(isa::effect::records)) compare<s64>(m, 0, value, u64{0});
}

/// `overflowed` is called only in an overflow form.
void result(auto& m, int rt, const auto& value, auto overflowed) {
  if (m.is(isa::effect::overflows)) {
    const auto flag = overflowed();
    m.set(slot::ov, flag);
    m.set(slot::so, m.get(slot::so) | flag);
  }
  result(m, rt, value);
}

// Addition and subtraction

void sum(auto& m, int rt, const auto& a, const auto& b, const auto& total) {
  result(m, rt, total, [&] { return ((a ^ total) & (b ^ total)) >> 63; });
}
void carrying_sum(auto& m, int rt, const auto& a, const auto& b, const auto& carry) {
  const auto total = a + b + carry;
  m.set(slot::ca, ((a & b) | ((a | b) & ~total)) >> 63);
  sum(m, rt, a, b, total);
}
auto carry(auto& m) { return m.get(slot::ca); }

void addi(auto& m, int rt, int ra, int si) { result(m, rt, r_or_zero(m, ra) + constant(si)); }
void addis(auto& m, int rt, int ra, int si) { addi(m, rt, ra, si * 65536); }
void addic(auto& m, int rt, int ra, int si) { carrying_sum(m, rt, r(m, ra), constant(si), u64{0}); }
void subfic(auto& m, int rt, int ra, int si) {
  carrying_sum(m, rt, ~r(m, ra), constant(si), u64{1});
}
void add(auto& m, int rt, int ra, int rb) { sum(m, rt, r(m, ra), r(m, rb), r(m, ra) + r(m, rb)); }
void subf(auto& m, int rt, int ra, int rb) { sum(m, rt, ~r(m, ra), r(m, rb), r(m, rb) - r(m, ra)); }
void neg(auto& m, int rt, int ra) { sum(m, rt, ~r(m, ra), u64{0}, u64{0} - r(m, ra)); }
void addc(auto& m, int rt, int ra, int rb) { carrying_sum(m, rt, r(m, ra), r(m, rb), u64{0}); }
void adde(auto& m, int rt, int ra, int rb) { carrying_sum(m, rt, r(m, ra), r(m, rb), carry(m)); }
void addme(auto& m, int rt, int ra) { carrying_sum(m, rt, r(m, ra), ~u64{0}, carry(m)); }
void addze(auto& m, int rt, int ra) { carrying_sum(m, rt, r(m, ra), u64{0}, carry(m)); }
void subfc(auto& m, int rt, int ra, int rb) { carrying_sum(m, rt, ~r(m, ra), r(m, rb), u64{1}); }
void subfe(auto& m, int rt, int ra, int rb) { carrying_sum(m, rt, ~r(m, ra), r(m, rb), carry(m)); }
void subfme(auto& m, int rt, int ra) { carrying_sum(m, rt, ~r(m, ra), ~u64{0}, carry(m)); }
void subfze(auto& m, int rt, int ra) { carrying_sum(m, rt, ~r(m, ra), u64{0}, carry(m)); }

// Multiplication and division

template <class T>
auto word_product(auto& m, int ra, int rb) {
  return p::extend<T>(r(m, ra)) * p::extend<T>(r(m, rb));
}

void mulli(auto& m, int rt, int ra, int si) { result(m, rt, r(m, ra) * constant(si)); }
void mullw(auto& m, int rt, int ra, int rb) {
  const auto product = word_product<s32>(m, ra, rb);
  result(m, rt, product, [&] { return p::ne(product, p::extend<s32>(product)); });
}
void mulld(auto& m, int rt, int ra, int rb) {
  const auto product = r(m, ra) * r(m, rb);
  result(m, rt, product, [&] {
    return p::ne(p::mul_high<s64>(r(m, ra), r(m, rb)), p::shr<s64>(product, u64{63}));
  });
}
void mulhw(auto& m, int rt, int ra, int rb) {
  result(m, rt, p::shr<s64>(word_product<s32>(m, ra, rb), u64{32}));
}
void mulhwu(auto& m, int rt, int ra, int rb) { result(m, rt, word_product<u32>(m, ra, rb) >> 32); }
void mulhd(auto& m, int rt, int ra, int rb) { result(m, rt, p::mul_high<s64>(r(m, ra), r(m, rb))); }
void mulhdu(auto& m, int rt, int ra, int rb) {
  result(m, rt, p::mul_high<u64>(r(m, ra), r(m, rb)));
}

/// The PPE gives 0 where the quotient is undefined, and zeros above a word's quotient.
template <class T>
void divide(auto& m, int rt, int ra, int rb) {
  const auto a = p::extend<T>(r(m, ra));
  const auto b = p::extend<T>(r(m, rb));
  auto undefined = p::eq(b, u64{0});
  if constexpr (std::is_signed_v<T>) {
    const auto lowest = static_cast<u64>(s64{std::numeric_limits<T>::min()});
    undefined = undefined | (p::eq(a, lowest) & p::eq(b, ~u64{0}));
  }
  const auto quotient = p::div<std::conditional_t<std::is_signed_v<T>, s64, u64>>(a, b);
  result(m, rt, p::select(undefined, u64{0}, p::extend<p::Bits<T>>(quotient)),
         [&] { return undefined; });
}
void divw(auto& m, int rt, int ra, int rb) { divide<s32>(m, rt, ra, rb); }
void divwu(auto& m, int rt, int ra, int rb) { divide<u32>(m, rt, ra, rb); }
void divd(auto& m, int rt, int ra, int rb) { divide<s64>(m, rt, ra, rb); }
void divdu(auto& m, int rt, int ra, int rb) { divide<u64>(m, rt, ra, rb); }

// Comparisons

template <class Word, class Doubleword>
void compare_sized(auto& m, int field, int wide, const auto& a, const auto& b) {
  if (wide != 0) return compare<Doubleword>(m, field, a, b);
  compare<Doubleword>(m, field, p::extend<Word>(a), p::extend<Word>(b));
}
void cmp(auto& m, int bf, int l, int ra, int rb) {
  compare_sized<s32, s64>(m, bf, l, r(m, ra), r(m, rb));
}
void cmpl(auto& m, int bf, int l, int ra, int rb) {
  compare_sized<u32, u64>(m, bf, l, r(m, ra), r(m, rb));
}
void cmpi(auto& m, int bf, int l, int ra, int si) {
  compare_sized<s32, s64>(m, bf, l, r(m, ra), constant(si));
}
void cmpli(auto& m, int bf, int l, int ra, int ui) {
  compare_sized<u32, u64>(m, bf, l, r(m, ra), constant(ui));
}

// Logic

void andi_rc(auto& m, int ra, int rs, int ui) { result(m, ra, r(m, rs) & constant(ui)); }
void andis_rc(auto& m, int ra, int rs, int ui) { result(m, ra, r(m, rs) & constant(ui) << 16); }
void ori(auto& m, int ra, int rs, int ui) { result(m, ra, r(m, rs) | constant(ui)); }
void oris(auto& m, int ra, int rs, int ui) { result(m, ra, r(m, rs) | constant(ui) << 16); }
void xori(auto& m, int ra, int rs, int ui) { result(m, ra, r(m, rs) ^ constant(ui)); }
void xoris(auto& m, int ra, int rs, int ui) { result(m, ra, r(m, rs) ^ constant(ui) << 16); }
void and_(auto& m, int ra, int rs, int rb) { result(m, ra, r(m, rs) & r(m, rb)); }
void or_(auto& m, int ra, int rs, int rb) {
  // db8cyc to db16cyc hold this thread back while it waits for another.
  if (ra >= 28 && ra == rs && rs == rb && !m.is(isa::effect::records))
    return m.interpret([](auto& ppe) { ppe.yield(); });
  result(m, ra, r(m, rs) | r(m, rb));
}
void xor_(auto& m, int ra, int rs, int rb) { result(m, ra, r(m, rs) ^ r(m, rb)); }
void nand(auto& m, int ra, int rs, int rb) { result(m, ra, ~(r(m, rs) & r(m, rb))); }
void nor(auto& m, int ra, int rs, int rb) { result(m, ra, ~(r(m, rs) | r(m, rb))); }
void eqv(auto& m, int ra, int rs, int rb) { result(m, ra, ~(r(m, rs) ^ r(m, rb))); }
void andc(auto& m, int ra, int rs, int rb) { result(m, ra, p::and_not(r(m, rs), r(m, rb))); }
void orc(auto& m, int ra, int rs, int rb) { result(m, ra, r(m, rs) | ~r(m, rb)); }
void extsb(auto& m, int ra, int rs) { result(m, ra, p::extend<s8>(r(m, rs))); }
void extsh(auto& m, int ra, int rs) { result(m, ra, p::extend<s16>(r(m, rs))); }
void extsw(auto& m, int ra, int rs) { result(m, ra, p::extend<s32>(r(m, rs))); }
void cntlzd(auto& m, int ra, int rs) { result(m, ra, p::leading_zeros(r(m, rs))); }
void cntlzw(auto& m, int ra, int rs) {
  result(m, ra, p::leading_zeros(p::extend<u32>(r(m, rs))) - u64{32});
}

// Rotates

/// Ones from bit `begin` to bit `end`, counted from the left and wrapping around.
constexpr u64 mask(int begin, int end) {
  const u64 from_begin = ~u64{0} >> begin;
  const u64 to_end = ~u64{0} << (63 - end);
  return begin <= end ? from_begin & to_end : from_begin | to_end;
}

/// The low word, rotated, in both halves.
auto rotate_word(const auto& value, const auto& count) {
  return p::rotl(p::extend<u32>(value) | value << 32, count);
}

/// The same under a mask. Most masks keep bits of only one of the two shifts that make a rotate.
auto rotate_word_masked(const auto& value, int count, u64 kept) {
  if (kept >> 32 == 0 && (kept & ((u64{1} << count) - 1)) == 0) return (value << count) & kept;
  if (kept >> count == 0) return (value >> (32 - count)) & kept;
  return rotate_word(value, constant(count)) & kept;
}
auto rotate_masked(const auto& value, int count, u64 kept) {
  if ((kept & ((u64{1} << count) - 1)) == 0) return (value << count) & kept;
  if (kept >> count == 0) return (value >> (64 - count)) & kept;
  return p::rotl(value, constant(count)) & kept;
}

void rlwinm(auto& m, int ra, int rs, int sh, int mb, int me) {
  result(m, ra, rotate_word_masked(r(m, rs), sh, mask(mb + 32, me + 32)));
}
void rlwnm(auto& m, int ra, int rs, int rb, int mb, int me) {
  result(m, ra, rotate_word(r(m, rs), r(m, rb)) & mask(mb + 32, me + 32));
}
void rlwimi(auto& m, int ra, int rs, int sh, int mb, int me) {
  const u64 kept = mask(mb + 32, me + 32);
  result(m, ra, rotate_word_masked(r(m, rs), sh, kept) | (r(m, ra) & ~kept));
}
void rldicl(auto& m, int ra, int rs, int sh, int mb) {
  result(m, ra, rotate_masked(r(m, rs), sh, mask(mb, 63)));
}
void rldicr(auto& m, int ra, int rs, int sh, int me) {
  result(m, ra, rotate_masked(r(m, rs), sh, mask(0, me)));
}
void rldic(auto& m, int ra, int rs, int sh, int mb) {
  result(m, ra, rotate_masked(r(m, rs), sh, mask(mb, 63 - sh)));
}
void rldimi(auto& m, int ra, int rs, int sh, int mb) {
  const u64 kept = mask(mb, 63 - sh);
  result(m, ra, rotate_masked(r(m, rs), sh, kept) | (r(m, ra) & ~kept));
}
void rldcl(auto& m, int ra, int rs, int rb, int mb) {
  result(m, ra, p::rotl(r(m, rs), r(m, rb)) & mask(mb, 63));
}
void rldcr(auto& m, int ra, int rs, int rb, int me) {
  result(m, ra, p::rotl(r(m, rs), r(m, rb)) & mask(0, me));
}

// Shifts

/// CA tells whether a negative value lost a one.
void shift_algebraic(auto& m, int ra, const auto& value, const auto& count, const auto& all_out) {
  const auto shifted = p::shr<s64>(value, p::select(all_out, u64{63}, count));
  const auto lost = p::select(all_out, u64{1}, p::ne(p::shl(shifted, count), value));
  m.set(slot::ca, lost & value >> 63);
  result(m, ra, shifted);
}

void slw(auto& m, int ra, int rs, int rb) {
  result(m, ra, p::extend<u32>(p::shl(r(m, rs), r(m, rb))));
}
void srw(auto& m, int ra, int rs, int rb) {
  result(m, ra, p::shr(p::extend<u32>(r(m, rs)), r(m, rb)));
}
void sld(auto& m, int ra, int rs, int rb) {
  result(m, ra, p::select(r(m, rb) & u64{64}, u64{0}, p::shl(r(m, rs), r(m, rb))));
}
void srd(auto& m, int ra, int rs, int rb) {
  result(m, ra, p::select(r(m, rb) & u64{64}, u64{0}, p::shr(r(m, rs), r(m, rb))));
}
void sraw(auto& m, int ra, int rs, int rb) {
  shift_algebraic(m, ra, p::extend<s32>(r(m, rs)), r(m, rb), u64{0});
}
void srawi(auto& m, int ra, int rs, int sh) {
  shift_algebraic(m, ra, p::extend<s32>(r(m, rs)), constant(sh), u64{0});
}
void srad(auto& m, int ra, int rs, int rb) {
  shift_algebraic(m, ra, r(m, rs), r(m, rb), r(m, rb) & u64{64});
}
void sradi(auto& m, int ra, int rs, int sh) {
  shift_algebraic(m, ra, r(m, rs), constant(sh), u64{0});
}

}  // namespace synth::semantics::ppc

// VMX multiply-adds and sums across lanes. See instructions.hpp for `m`.
#pragma once

#include "semantics/vmx_integer.hpp"

namespace synth::semantics::ppc {

void vmladduhm(auto& m, int vt, int va, int vb, int vc) {
  set_v(m, vt, p::add<u16>(p::mul<u16>(v(m, va), v(m, vb)), v(m, vc)));
}

void multiply_high_add(auto& m, int vt, int va, int vb, int vc, u32 rounding) {
  const auto finish = [&](const auto& product, const auto& addend) {
    const auto high = p::shr<s32>(p::add<u32>(product, all<u32>(rounding)), all<u32>(15));
    return clamped<s32, s16>(p::add<u32>(high, addend));
  };
  const auto left = finish(multiply_high_halves<s32>(v(m, va), v(m, vb)), high_half<s32>(v(m, vc)));
  const auto right = finish(multiply_low_halves<s32>(v(m, va), v(m, vb)), low_half<s32>(v(m, vc)));
  set_saturated(m, vt,
                std::pair(p::shl<u32>(left.first, all<u32>(16)) | low_half<u32>(right.first),
                          left.second | right.second));
}
void vmhaddshs(auto& m, int vt, int va, int vb, int vc) { multiply_high_add(m, vt, va, vb, vc, 0); }
void vmhraddshs(auto& m, int vt, int va, int vb, int vc) {
  multiply_high_add(m, vt, va, vb, vc, 0x4000);
}

/// The bytes of va are signed or not as Halfword is; those of vb never are.
template <class Halfword, class Word>
void multiply_sum_bytes(auto& m, int vt, int va, int vb, int vc) {
  const auto left = p::mul<u16>(high_half<Halfword>(v(m, va)), high_half<u16>(v(m, vb)));
  const auto right = p::mul<u16>(low_half<Halfword>(v(m, va)), low_half<u16>(v(m, vb)));
  set_v(m, vt, p::add<u32>(p::add<u32>(sum_halves<Word>(left), sum_halves<Word>(right)), v(m, vc)));
}
void vmsumubm(auto& m, int vt, int va, int vb, int vc) {
  multiply_sum_bytes<u16, u32>(m, vt, va, vb, vc);
}
void vmsummbm(auto& m, int vt, int va, int vb, int vc) {
  multiply_sum_bytes<s16, s32>(m, vt, va, vb, vc);
}

template <class T>
auto halfword_terms(auto& m, int va, int vb, int vc) {
  return std::array{multiply_high_halves<T>(v(m, va), v(m, vb)),
                    multiply_low_halves<T>(v(m, va), v(m, vb)), v(m, vc)};
}
auto wrapped_sum(const auto& terms) {
  return p::add<u32>(p::add<u32>(terms[0], terms[1]), terms[2]);
}

/// Adds the words in halves, so that the sum saturates once, at the end.
template <class T, class Vec, std::size_t N>
auto exact_sum(const std::array<Vec, N>& terms) {
  Vec high = V128{};
  Vec low = V128{};
  for (const Vec& term : terms) {
    high = p::add<u32>(high, high_half<T>(term));
    low = p::add<u32>(low, low_half<u32>(term));
  }
  high = p::add<u32>(high, high_half<u32>(low));
  const Vec limited = clamped<s32, std::conditional_t<std::is_signed_v<T>, s16, u16>>(high).first;
  const Vec rest = p::and_not(low | p::gt<s32>(high, limited), p::gt<s32>(limited, high));
  return std::pair(p::shl<u32>(limited, all<u32>(16)) | low_half<u32>(rest), limited ^ high);
}

void vmsumuhm(auto& m, int vt, int va, int vb, int vc) {
  set_v(m, vt, wrapped_sum(halfword_terms<u32>(m, va, vb, vc)));
}
void vmsumshm(auto& m, int vt, int va, int vb, int vc) {
  set_v(m, vt, wrapped_sum(halfword_terms<s32>(m, va, vb, vc)));
}
void vmsumuhs(auto& m, int vt, int va, int vb, int vc) {
  set_saturated(m, vt, exact_sum<u32>(halfword_terms<u32>(m, va, vb, vc)));
}
void vmsumshs(auto& m, int vt, int va, int vb, int vc) {
  set_saturated(m, vt, exact_sum<s32>(halfword_terms<s32>(m, va, vb, vc)));
}

void vsum4ubs(auto& m, int vt, int va, int vb) {
  set_saturated(m, vt, saturated_sum<u32>(sum_bytes<u16, u32>(v(m, va)), v(m, vb)));
}
void vsum4sbs(auto& m, int vt, int va, int vb) {
  set_saturated(m, vt, saturated_sum<s32>(sum_bytes<s16, s32>(v(m, va)), v(m, vb)));
}
void vsum4shs(auto& m, int vt, int va, int vb) {
  set_saturated(m, vt, saturated_sum<s32>(sum_halves<s32>(v(m, va)), v(m, vb)));
}

/// Sums each group of N words, and the group's last word of vb, into that last word.
template <std::size_t N, class M>
void sum_across(M& m, int vt, int va, int vb) {
  const V128 last = V128::bytes([](std::size_t b) { return b / 4 % N == N - 1 ? 0xFF : 0; });
  std::array<typename M::Vec, N + 1> terms{v(m, vb) & last};
  for (std::size_t i = 0; i < N; ++i)
    terms[i + 1] = shift_bytes_right(v(m, va), all<u8>(4 * i)) & last;
  set_saturated(m, vt, exact_sum<s32>(terms));
}
void vsum2sws(auto& m, int vt, int va, int vb) { sum_across<2>(m, vt, va, vb); }
void vsumsws(auto& m, int vt, int va, int vb) { sum_across<4>(m, vt, va, vb); }

}  // namespace synth::semantics::ppc

// The integer implementation of IEEE arithmetic against the host's floating-point unit.
#include "semantics/exact_number.hpp"

#include <cfenv>
#include <cmath>
#include <random>

#include "testing.hpp"

namespace synth::semantics {
namespace {

template <class T>
T finite_number(std::mt19937_64& random) {
  constexpr int range = std::numeric_limits<T>::max_exponent;
  const int spread = random() % 2 == 0 ? 4 : range + 20;
  const auto significand = static_cast<T>(static_cast<s64>(random()) >> (random() % 64));
  const T value =
      std::ldexp(significand, static_cast<int>(random() % (2 * u64(spread))) - spread - 40);
  return std::isfinite(value) && value != 0 ? value : T{1};
}

template <class T>
int mismatches(Rounding rounding, int host_mode) {
  std::mt19937_64 random(static_cast<u64>(host_mode));
  const auto exact = [](f64 x) { return Exact::of_double(std::bit_cast<u64>(x)); };
  int count = 0;
  const auto check = [&](Exact ours, auto host) {
    std::fesetround(host_mode);
    std::feclearexcept(FE_ALL_EXCEPT);
    const volatile T expected = host();
    const int flags = std::fetestexcept(FE_INEXACT | FE_OVERFLOW);
    std::fesetround(FE_TONEAREST);
    const Rounded actual = round_to_float(ours, sizeof(T) == 4, rounding);
    count += actual.bits != std::bit_cast<u64>(f64{expected}) ||
             flags != ((actual.inexact ? FE_INEXACT : 0) | (actual.overflow ? FE_OVERFLOW : 0));
  };
  for (int i = 0; i < 20000; ++i) {
    const volatile T a = finite_number<T>(random);
    const volatile T b = finite_number<T>(random);
    const T product = a * b;
    const volatile T c = i % 4 == 0 && std::isfinite(product) ? -product : finite_number<T>(random);
    check(add(exact(a), exact(b), rounding), [&] { return a + b; });
    check(multiply(exact(a), exact(b)), [&] { return a * b; });
    check(divide(exact(a), exact(b)), [&] { return a / b; });
    check(square_root(exact(std::abs(a))), [&] { return std::sqrt(std::abs(a)); });
    check(add(multiply(exact(a), exact(b)), exact(c), rounding),
          [&] { return std::fma(T{a}, T{b}, T{c}); });
  }
  return count;
}

}  // namespace

TEST_CASE("exact arithmetic rounds as the host does in every mode") {
  const auto [rounding, host_mode] = GENERATE(
      std::pair{Rounding::nearest, FE_TONEAREST}, std::pair{Rounding::to_zero, FE_TOWARDZERO},
      std::pair{Rounding::up, FE_UPWARD}, std::pair{Rounding::down, FE_DOWNWARD});
  CHECK(mismatches<f32>(rounding, host_mode) == 0);
  CHECK(mismatches<f64>(rounding, host_mode) == 0);
}

}  // namespace synth::semantics

// Sets the host's floating-point mode for a scope, whatever the caller had chosen.
#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace synth {

/// No exception traps, and denormals are kept.
class FloatMode {
 public:
  enum class Rounding : bool { to_nearest, to_zero };

  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

#ifdef __x86_64__
  // <cfenv> would also save the x87 unit, which costs more than a short kernel.
  explicit FloatMode(Rounding rounding = Rounding::to_nearest) {
    const unsigned mode =
        _MM_MASK_MASK | (rounding == Rounding::to_zero ? _MM_ROUND_TOWARD_ZERO : 0);
    if ((saved_ & ~_MM_EXCEPT_MASK) != mode) _mm_setcsr(mode);
  }
  ~FloatMode() {
    if (_mm_getcsr() != saved_) _mm_setcsr(saved_);
  }

 private:
  unsigned saved_ = _mm_getcsr();
#else
  explicit FloatMode(Rounding rounding = Rounding::to_nearest) {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
    if (rounding == Rounding::to_zero) std::fesetround(FE_TOWARDZERO);
  }
  ~FloatMode() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
#endif
};

}  // namespace synth

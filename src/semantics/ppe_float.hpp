// The PPE's scalar floating point, exactly, with its FPSCR.
#pragma once

#include <optional>

#include "machine/state.hpp"

namespace synth::semantics {

namespace fpscr {
inline constexpr u32 FX = 1U << 31, FEX = 1U << 30, VX = 1U << 29, OX = 1U << 28, UX = 1U << 27,
                     ZX = 1U << 26, XX = 1U << 25, VXSNAN = 1U << 24, VXISI = 1U << 23,
                     VXIDI = 1U << 22, VXZDZ = 1U << 21, VXIMZ = 1U << 20, VXVC = 1U << 19,
                     FR = 1U << 18, FI = 1U << 17, FPRF = 0x1F000, FPCC = 0xF000, VXSOFT = 1U << 10,
                     VXSQRT = 1U << 9, VXCVI = 1U << 8, VE = 1U << 7, OE = 1U << 6, UE = 1U << 5,
                     ZE = 1U << 4, XE = 1U << 3, RN = 3;
inline constexpr u32 invalid =
    VXSNAN | VXISI | VXIDI | VXZDZ | VXIMZ | VXVC | VXSOFT | VXSQRT | VXCVI;
inline constexpr u32 exceptions = OX | UX | ZX | XX | invalid;
inline constexpr u32 enables = VE | OE | UE | ZE | XE;

/// Sets sticky exception bits, and the summaries that follow from them.
void raise(machine::State& state, u32 raised);
}  // namespace fpscr

/// Operands are a, b, c in the order of a * b + c.
enum class FloatOp : u8 {
  add = 1,
  sub,
  mul,
  div,
  sqrt,
  madd,
  msub,
  nmadd,
  nmsub,
  round,
  from_integer,
  to_int64_truncated,
  to_int32_truncated,
  to_int64,
  to_int32,
  reciprocal,
  reciprocal_root,
};

struct FloatKind {
  FloatOp op;
  bool single = false;

  /// Never 0.
  [[nodiscard]] constexpr int code() const { return static_cast<int>(op) * 2 + (single ? 1 : 0); }
  static constexpr FloatKind from(int code) {
    return {static_cast<FloatOp>(code / 2), code % 2 != 0};
  }
};

/// Returns nothing if an enabled exception keeps the target unchanged.
std::optional<u64> ppe_arithmetic(machine::State& state, FloatKind kind, u64 a, u64 b, u64 c);
/// Returns the condition field: less, greater, equal, unordered from the top bit down.
u32 ppe_compare(machine::State& state, bool ordered, u64 a, u64 b);

/// Folds the pending operation and comparison into the FPSCR.
void settle_fpscr(machine::State& state);

}  // namespace synth::semantics

// Arithmetic on staged values. Types promote and integers wrap as in NumPy 2.
#pragma once

#include <span>

#include "synth/isa/mnemonic.hpp"
#include "synth/kernel/values.hpp"

namespace synth {

[[nodiscard]] Expr operator-(const Term& a);
[[nodiscard]] Expr operator~(const Term& a);
[[nodiscard]] Expr operator!(const Term& a);

// On integers / and % truncate, and give 0 for a divisor of 0.
#define SYNTH_OPERATOR(symbol)                                        \
  [[nodiscard]] Expr operator symbol(const Term& a, const Term& b);   \
  inline void operator symbol##=(const Place& place, const Term& b) { \
    place.assign({Term(place, b.where) symbol b, b.where});           \
  }
SYNTH_OPERATOR(+)
SYNTH_OPERATOR(-)
SYNTH_OPERATOR(*)
SYNTH_OPERATOR(/)
SYNTH_OPERATOR(%)
SYNTH_OPERATOR(&)
SYNTH_OPERATOR(|)
SYNTH_OPERATOR(^)
SYNTH_OPERATOR(<<)
SYNTH_OPERATOR(>>)
#undef SYNTH_OPERATOR

// These give bool. Combine them with & | and !.
[[nodiscard]] Expr operator<(const Term& a, const Term& b);
[[nodiscard]] Expr operator<=(const Term& a, const Term& b);
[[nodiscard]] Expr operator>(const Term& a, const Term& b);
[[nodiscard]] Expr operator>=(const Term& a, const Term& b);
[[nodiscard]] Expr operator==(const Term& a, const Term& b);
[[nodiscard]] Expr operator!=(const Term& a, const Term& b);

// Python's /, // and %.
[[nodiscard]] Expr true_divide(const Term& a, const Term& b);
[[nodiscard]] Expr floor_divide(const Term& a, const Term& b);
[[nodiscard]] Expr floor_mod(const Term& a, const Term& b);
/// By repeated multiplication. The exponent is a literal: a whole number, or 0.5.
[[nodiscard]] Expr power(const Term& x, const Term& exponent);

/// x * y + z. Floats are rounded once.
[[nodiscard]] Expr vmadd(const Term& x, const Term& y, const Term& z);
[[nodiscard]] Expr vmin(const Term& a, const Term& b);
[[nodiscard]] Expr vmax(const Term& a, const Term& b);
/// `a` where the mask is true, and `b` elsewhere.
[[nodiscard]] Expr selb(const Term& mask, const Term& a, const Term& b);
[[nodiscard]] Expr abs(const Term& x);
[[nodiscard]] Expr sqrt(const Term& x);
[[nodiscard]] Expr exp(const Term& x);
[[nodiscard]] Expr log(const Term& x);
/// The number of one bits, in the type of `x`.
[[nodiscard]] Expr popcount(const Term& x);

// From the lanes of a vector to a scalar. A sum of integers has 64 bits.
[[nodiscard]] Expr reduce_add(const Term& vector);
[[nodiscard]] Expr reduce_min(const Term& vector);
[[nodiscard]] Expr reduce_max(const Term& vector);
[[nodiscard]] Expr reduce_any(const Term& vector);
[[nodiscard]] Expr reduce_all(const Term& vector);

/// The vector with one lane replaced.
[[nodiscard]] Expr with_lane(const Term& vector, const Term& lane, const Term& scalar);
/// Lane i is lane `lanes[i]` of `a`, or of `a` followed by `b`.
[[nodiscard]] Expr shuffle(const Term& a, const std::vector<int>& lanes);
[[nodiscard]] Expr shuffle(const Term& a, const Term& b, const std::vector<int>& lanes);
/// `table[i]` for each lane i of `indices`, or 0 where there is none. The table is copied into the
/// code, and has up to 256 entries.
[[nodiscard]] Expr lookup(const ArrayView& table, const Term& indices);

/// The result of an instruction, given all its operands but the target. One that also reads its
/// target takes that first. The dtype is by default that of the first operand of the same kind.
[[nodiscard]] Expr ex(const isa::Row& row, std::span<const Term> operands,
                      std::optional<DType> dtype = {});
template <const isa::FieldRef&... Fields>
[[nodiscard]] Expr ex(isa::Mnemonic<Fields...> mnemonic, const Term& first, const auto&... rest) {
  return ex(isa::row_at(mnemonic.isa, mnemonic.index),
            std::array{first, Term(rest, first.where)...});
}

}  // namespace synth

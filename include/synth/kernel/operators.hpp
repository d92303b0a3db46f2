// Arithmetic on staged values. Types promote and integers wrap as in NumPy 2.
#pragma once

#include "synth/kernel/values.hpp"

namespace synth {

Expr operator-(const Term& a);
Expr operator~(const Term& a);

#define SYNTH_OPERATOR(symbol)                                        \
  Expr operator symbol(const Term& a, const Term& b);                 \
  inline void operator symbol##=(const Place& place, const Term& b) { \
    place.assign({Term(place, b.where) symbol b, b.where});           \
  }
SYNTH_OPERATOR(+)
SYNTH_OPERATOR(-)
SYNTH_OPERATOR(*)
SYNTH_OPERATOR(/)
SYNTH_OPERATOR(&)
SYNTH_OPERATOR(|)
SYNTH_OPERATOR(^)
#undef SYNTH_OPERATOR

/// Python's `/`, which divides integers as floats.
Expr true_divide(const Term& a, const Term& b);
/// x * y + z. Floats are rounded once.
Expr vmadd(const Term& x, const Term& y, const Term& z);

}  // namespace synth

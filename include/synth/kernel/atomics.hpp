// Atomic changes to an element of 4 or 8 bytes in main memory, from the PPE or from an SPU. Each
// returns the value from before, and orders the worker's other accesses.
#pragma once

#include "synth/kernel/stream.hpp"

namespace synth {

/// `update` records how the new value follows from the old. That code may run more than once.
Variable atomic_update(const Element& element, const std::function<Expr(const Expr&)>& update,
                       Where where = Where::here());

Variable atomic_load(const Element& element, Where where = Where::here());
Variable atomic_add(const Element& element, const Term& value);
Variable atomic_exchange(const Element& element, const Term& value);
/// Stores `desired` if the element has the bits of `expected`.
Variable atomic_compare_exchange(const Element& element, const Term& expected, const Term& desired);

}  // namespace synth

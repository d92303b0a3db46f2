// Making scalar and vector variables.
#pragma once

#include <initializer_list>
#include <span>

#include "synth/kernel/stream.hpp"

namespace synth {

/// A variable of the value's type. An integer literal gives int64 and a float literal float64.
Variable var(Stream& c, const Term& initial, std::optional<DType> dtype = {});

/// A vector variable with a scalar in every lane. Literals give int32 or float32.
Variable vector(Stream& c, const Term& initial, std::optional<DType> dtype = {});
/// One with a number for each lane.
Variable vector(Stream& c, std::span<const Scalar> lanes, std::optional<DType> dtype = {},
                Where where = Where::here());

template <Number T>
Variable vector(Stream& c, std::initializer_list<T> lanes, std::optional<DType> dtype = {},
                Where where = Where::here()) {
  std::vector<Scalar> scalars;
  for (const T lane : lanes) scalars.push_back(Scalar::of(lane, true));
  return vector(c, scalars, dtype, where);
}

/// A variable whose dtype is part of its C++ type.
template <Number T, bool IsVector>
class TypedVariable : public Variable {
 public:
  explicit TypedVariable(Stream& c, const Term& initial = 0)
      : Variable(IsVector ? vector(c, initial, dtype_of<T>()) : var(c, initial, dtype_of<T>())) {}
  TypedVariable(Stream& c, std::initializer_list<T> values,
                Where where = Where::here()) requires IsVector
      : Variable(vector(c, values, dtype_of<T>(), where)) {}
  TypedVariable(const Expr& initial, Where where = Where::here())
      : Variable({initial, where}, dtype_of<T>(), lanes) {}
  TypedVariable(const Place& initial, Where where = Where::here())
      : Variable({initial, where}, dtype_of<T>(), lanes) {}

  template <std::convertible_to<Term> Value>
  TypedVariable& operator=(const Value& value) {
    assign({value, Where()});
    return *this;
  }

 private:
  static constexpr int lanes = IsVector ? 16 / sizeof(T) : 1;
};

template <Number T>
using Var = TypedVariable<T, false>;
template <Number T>
using Vec = TypedVariable<T, true>;

}  // namespace synth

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

/// A scalar variable of type T.
template <Number T>
class Var : public Variable {
 public:
  explicit Var(Stream& c, const Term& initial = 0) : Variable(var(c, initial, dtype_of<T>())) {}
  Var(const Expr& initial, Where where = Where::here())
      : Variable({initial, where}, dtype_of<T>()) {}
  Var(const Place& initial, Where where = Where::here())
      : Variable({initial, where}, dtype_of<T>()) {}

  template <std::convertible_to<Term> Value>
  Var& operator=(const Value& value) {
    assign({value, Where()});
    return *this;
  }
};

/// A vector variable with lanes of type T.
template <Number T>
class Vec : public Variable {
 public:
  explicit Vec(Stream& c, const Term& initial = 0) : Variable(vector(c, initial, dtype_of<T>())) {}
  Vec(Stream& c, std::initializer_list<T> lanes, Where where = Where::here())
      : Variable(vector(c, lanes, dtype_of<T>(), where)) {}
  Vec(const Expr& initial, Where where = Where::here())
      : Variable({initial, where}, dtype_of<T>()) {}
  Vec(const Place& initial, Where where = Where::here())
      : Variable({initial, where}, dtype_of<T>()) {}

  template <std::convertible_to<Term> Value>
  Vec& operator=(const Value& value) {
    assign({value, Where()});
    return *this;
  }
};

}  // namespace synth

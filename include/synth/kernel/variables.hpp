// Making scalar and vector variables.
#pragma once

#include <initializer_list>
#include <span>

#include "synth/kernel/stream.hpp"

namespace synth {

/// A variable of the value's type. An integer literal gives int64 and a float literal float64.
Variable var(Stream& c, const Term& initial, std::optional<DType> dtype = {},
             std::optional<Pin> reg = {});

struct VectorOptions {
  VectorOptions() = default;
  VectorOptions(std::optional<DType> dtype, std::optional<int> lanes = {},
                std::optional<Pin> reg = {})
      : dtype(dtype), lanes(lanes), reg(reg) {}
  VectorOptions(DType dtype) : dtype(dtype) {}

  /// By default the value's own. Literals give int32 or float32.
  std::optional<DType> dtype;
  /// 2, 4, 8 or 16. By default as many as the value has, or as fill one register.
  std::optional<int> lanes;
  std::optional<Pin> reg;
};

/// A vector variable with a scalar in every lane, or a copy of a vector.
Variable vector(Stream& c, const Term& initial, const VectorOptions& options = {});
/// One with a number for each lane.
Variable vector(Stream& c, std::span<const Scalar> lanes, const VectorOptions& options = {},
                Where where = Where::here());

template <Number T>
Variable vector(Stream& c, std::initializer_list<T> lanes, const VectorOptions& options = {},
                Where where = Where::here()) {
  std::vector<Scalar> scalars;
  for (const T lane : lanes) scalars.push_back(Scalar::of(lane, true));
  return vector(c, scalars, options, where);
}

/// A variable whose type is part of its C++ type.
template <Number T, int Lanes>
class TypedVariable : public Variable {
 public:
  static constexpr Type static_type{dtype_of<T>(), Lanes};

  explicit TypedVariable(Stream& c, const Term& initial = 0, std::optional<Pin> reg = {})
      : Variable({c.stage(initial), initial.where}, dtype_of<T>(), Lanes, reg) {}
  TypedVariable(Stream& c, std::initializer_list<T> values,
                Where where = Where::here()) requires(Lanes > 1)
      : Variable(vector(c, values, {dtype_of<T>(), Lanes}, where)) {}
  TypedVariable(const Staged& initial, Where where = Where::here())
      : Variable({initial, where}, dtype_of<T>(), Lanes) {}

  template <std::convertible_to<Term> Value>
  TypedVariable& operator=(const Value& value) {
    assign({value, Where()});
    return *this;
  }

  /// What the last run left in the backing store: a T, or a std::array of them.
  [[nodiscard]] auto value() const {
    std::array<T, Lanes> lanes{};
    for (std::size_t i = 0; i < lanes.size(); ++i) lanes[i] = Variable::value<T>(i);
    if constexpr (Lanes > 1) {
      return lanes;
    } else {
      return lanes[0];
    }
  }
};

template <Number T>
using Var = TypedVariable<T, 1>;
template <Number T, int Lanes = 16 / sizeof(T)>
using Vec = TypedVariable<T, Lanes>;

}  // namespace synth

// Binds a function of the library as it stands. A Term comes from a number or a staged value, and
// a Where at the end from the caller's line.
#pragma once

#include <tuple>

#include "convert.hpp"

namespace synth::python {

/// What Python passes for a parameter of the function, and how it is converted.
template <class Parameter>
struct From {
  using Type = Parameter;
  static Parameter convert(Parameter value) { return value; }
};
template <>
struct From<const Term&> {
  using Type = py::handle;
  static Term convert(py::handle value) { return to_term(value); }
};

template <class Result, class... Parameters>
void define(py::module_& module, const char* name, Result (*function)(Parameters...),
            const auto&... extras) {
  using Types = std::tuple<Parameters...>;
  constexpr bool takes_place = (std::is_same_v<Parameters, Where> || ...);
  [&]<std::size_t... I>(std::index_sequence<I...> /*given*/) {
    module.def(
        name,
        [function](typename From<std::tuple_element_t<I, Types>>::Type... values) {
          if constexpr (takes_place) {
            return function(From<std::tuple_element_t<I, Types>>::convert(values)..., caller());
          } else {
            return function(From<std::tuple_element_t<I, Types>>::convert(values)...);
          }
        },
        extras...);
  }
  (std::make_index_sequence<sizeof...(Parameters) - (takes_place ? 1 : 0)>());
}

}  // namespace synth::python

// Code that is emitted once and called from many places. A plain C++ function that takes staged
// values is emitted again at each call.
#pragma once

#include <functional>

#include "synth/kernel/stream.hpp"

namespace synth {

class Subroutine {
 public:
  using Body = std::function<std::optional<Expr>(std::span<const Expr> arguments)>;

  /// Runs `body` once, to record it. It may read outer variables and use arrays.
  Subroutine(Stream& c, std::span<const Type> parameters, const Body& body,
             Where where = Where::here());

  /// Nothing if the body returned nothing.
  std::optional<Expr> call(std::span<const Term> arguments,
                           Where where = Where::here()) const;  // NOLINT(*-nodiscard)

 private:
  kernel::Handle handle_;
};

/// `subroutine<int, Vec<float>>(c, [](Expr n, Expr v) { return v * n; })` is called like its body.
template <class... Parameters>
auto subroutine(Stream& c, auto body, Where where = Where::here()) {
  constexpr bool has_result = !std::is_void_v<
      std::invoke_result_t<decltype(body), std::conditional_t<true, Expr, Parameters>...>>;
  const std::array<Type, sizeof...(Parameters)> types{[] {
    if constexpr (Number<Parameters>) {
      return Type{dtype_of<Parameters>()};
    } else {
      return Parameters::static_type;
    }
  }()...};
  const auto record = [&]<std::size_t... I>([[maybe_unused]] std::span<const Expr> arguments,
                                            std::index_sequence<I...> /*positions*/)
                          ->std::optional<Expr> {
    if constexpr (has_result) {
      return c.stage({body(arguments[I]...), Where()});
    } else {
      body(arguments[I]...);
      return std::nullopt;
    }
  };
  const Subroutine made(
      c, types,
      [&](std::span<const Expr> arguments) {
        return record(arguments, std::index_sequence_for<Parameters...>{});
      },
      where);
  return [made](const std::conditional_t<true, Term, Parameters>&... arguments) {
    [[maybe_unused]] auto result =
        made.call(std::array<Term, sizeof...(Parameters)>{arguments...}, Where());
    if constexpr (has_result) return result.value();
  };
}

}  // namespace synth

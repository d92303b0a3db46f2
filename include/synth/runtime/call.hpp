// What goes into a kernel, and what comes out.
#pragma once

#include <array>
#include <span>
#include <variant>
#include <vector>

#include "synth/support/dtype.hpp"
#include "synth/support/error.hpp"

namespace synth {

/// A number, or an array that is used in place.
struct Argument {
  template <Number T>
  Argument(T number) : value(Scalar::of(number)) {}
  Argument(Scalar number) : value(number) {}
  Argument(ArrayView array) : value(std::move(array)) {}
  template <Number T, std::size_t N>
  Argument(std::span<T, N> array) : value(ArrayView(array)) {}

  /// For hand-written code: the address of a block with a quadword for each item, which holds it
  /// as an SPU register would.
  explicit Argument(std::vector<Argument> block) : value(std::move(block)) {}

  std::variant<Scalar, ArrayView, std::vector<Argument>> value;
};

/// What one worker returned: nothing, a number, or the lanes of a vector.
struct Result {
  DType dtype = DType::int64;
  int lanes = 0;
  std::array<std::uint64_t, 16> bits{};  // the lanes as a host array

  [[nodiscard]] Scalar lane(int index) const;

  /// As a number, or a vector as a std::array. Throws if the result is not of that shape, and if
  /// a number does not fit.
  template <class T>
  [[nodiscard]] T as() const {
    if constexpr (Number<T>) {
      return checked(0, 1, dtype_of<T>()).template as<T>();
    } else {
      using Lane = typename T::value_type;
      T values{};
      const auto count = static_cast<int>(std::tuple_size_v<T>);
      for (int i = 0; i < count; ++i)
        values[i] = checked(i, count, dtype_of<Lane>()).template as<Lane>();
      return values;
    }
  }

 private:
  [[nodiscard]] Scalar checked(int index, int wanted_lanes, DType wanted) const;
};

/// One Result for each worker.
struct Results : std::vector<Result> {
  /// As Result::as for a single worker, or as a std::vector with an entry for each.
  template <class T>
  [[nodiscard]] T as() const {
    if constexpr (requires(T list) { list.emplace_back(); }) {
      T list;
      for (const Result& result : *this) list.push_back(result.as<typename T::value_type>());
      return list;
    } else {
      if (size() != 1) throw TypeError("there is a result for each worker; ask for a std::vector");
      return front().template as<T>();
    }
  }
};

}  // namespace synth

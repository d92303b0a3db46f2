// Element types, named as NumPy names them, and the host values that cross into a kernel.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace synth {

enum class DType : std::uint8_t {
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,
  float64,
  boolean,
};

constexpr bool is_signed(DType dtype) { return dtype <= DType::int64; }
constexpr bool is_integer(DType dtype) { return dtype <= DType::uint64; }
constexpr bool is_float(DType dtype) { return dtype == DType::float32 || dtype == DType::float64; }

constexpr int size_of(DType dtype) {
  constexpr std::array sizes{1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 1};
  return sizes[static_cast<std::size_t>(dtype)];
}

constexpr DType integer_dtype(std::size_t size, bool with_sign) {
  return static_cast<DType>(std::countr_zero(size) + (with_sign ? 0 : 4));
}

std::string_view name_of(DType dtype);

template <class T>
concept Number = std::is_arithmetic_v<T> && sizeof(T) <= 8;

template <Number T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<std::remove_cv_t<T>, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::float32 : DType::float64;
  } else {
    return integer_dtype(sizeof(T), std::is_signed_v<T>);
  }
}

/// One number. A weak one is a literal: it takes the type of whatever it meets.
struct Scalar {
  DType dtype = DType::int64;
  bool weak = false;
  std::uint64_t bits = 0;  // an integer extended to 64 bits, or a float's own encoding

  template <Number T>
  static Scalar of(T value, bool weak = false) {
    if constexpr (dtype_of<T>() == DType::float32) {
      return {DType::float32, weak, std::bit_cast<std::uint32_t>(value)};
    } else if constexpr (dtype_of<T>() == DType::float64) {
      return {DType::float64, weak, std::bit_cast<std::uint64_t>(value)};
    } else {
      return {dtype_of<T>(), weak, static_cast<std::uint64_t>(+value)};
    }
  }

  /// The number of type `dtype` whose encoding is the low end of `bits`.
  static Scalar from_bits(DType dtype, std::uint64_t bits);

  template <Number T>
  [[nodiscard]] T as() const {
    if (dtype == DType::float32) {
      return static_cast<T>(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    }
    if (dtype == DType::float64) return static_cast<T>(std::bit_cast<double>(bits));
    return is_signed(dtype) ? static_cast<T>(static_cast<std::int64_t>(bits))
                            : static_cast<T>(bits);
  }

  /// Converts as `astype` does: integers wrap, and floats saturate on their way to an integer.
  [[nodiscard]] Scalar cast(DType to) const;
  /// Whether `to` can hold this value: no integer overflows, and no float becomes an integer.
  [[nodiscard]] bool fits(DType to) const;
  [[nodiscard]] std::string str() const;
};

/// A view of the user's array.
struct ArrayView {
  struct Axis {
    std::size_t extent;
    std::ptrdiff_t stride;  // in bytes

    bool operator==(const Axis&) const = default;
  };

  std::byte* data = nullptr;
  DType dtype = DType::uint8;
  bool writable = false;
  bool big_endian = false;
  std::vector<Axis> axes;
  std::shared_ptr<void> owner;  // optional: held for as long as the array is in use

  ArrayView() = default;

  template <Number T, std::size_t N>
  ArrayView(std::span<T, N> elements)
      : data(reinterpret_cast<std::byte*>(const_cast<std::remove_const_t<T>*>(elements.data()))),
        dtype(dtype_of<T>()),
        writable(!std::is_const_v<T>),
        axes{{elements.size(), sizeof(T)}} {}

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool contiguous() const;
  /// From the lowest byte of an element to just past the highest.
  [[nodiscard]] std::pair<std::byte*, std::byte*> byte_range() const;
  [[nodiscard]] bool is_same(const ArrayView& other) const {
    return data == other.data && dtype == other.dtype && writable == other.writable &&
           big_endian == other.big_endian && axes == other.axes;
  }
  /// A copy, in C order.
  [[nodiscard]] std::vector<Scalar> elements() const;
};

}  // namespace synth

#include "synth/support/dtype.hpp"

#include <fmt/core.h>

#include <cmath>

#include "support/bytes.hpp"
#include "support/float_mode.hpp"

namespace synth {
namespace {

Scalar saturate(double value, DType to) {
  if (std::isnan(value)) return {to, false, 0};
  const int magnitude_bits = 8 * size_of(to) - (is_signed(to) ? 1 : 0);
  const std::uint64_t largest = ~std::uint64_t{0} >> (64 - magnitude_bits);
  const double limit = std::ldexp(1.0, magnitude_bits);
  if (value >= limit) return {to, false, largest};
  if (!is_signed(to)) return {to, false, value <= 0 ? 0 : static_cast<std::uint64_t>(value)};
  if (value <= -limit) return {to, false, ~largest};
  return {to, false, static_cast<std::uint64_t>(static_cast<std::int64_t>(value))};
}

Scalar to_float(Scalar value, DType to) {
  const FloatMode float_mode;
  // The volatile copies keep the conversion between the two changes of mode.
  const volatile std::uint64_t input = value.bits;
  value.bits = input;
  const volatile std::uint64_t output =
      (to == DType::float32 ? Scalar::of(value.as<float>()) : Scalar::of(value.as<double>())).bits;
  return {to, false, output};
}

}  // namespace

std::string_view name_of(DType dtype) {
  constexpr std::array names{"int8",   "int16",  "int32",   "int64",   "uint8", "uint16",
                             "uint32", "uint64", "float32", "float64", "bool"};
  return names[static_cast<std::size_t>(dtype)];
}

Scalar Scalar::from_bits(DType dtype, std::uint64_t bits) {
  const int spare = 64 - 8 * size_of(dtype);
  bits <<= spare;
  if (is_signed(dtype)) {
    return {dtype, false, static_cast<std::uint64_t>(static_cast<std::int64_t>(bits) >> spare)};
  }
  return {dtype, false, bits >> spare};
}

Scalar Scalar::cast(DType to) const {
  if (to == dtype) return {to, false, bits};
  if (is_float(to)) return to_float(*this, to);
  if (to == DType::boolean) return of(as<bool>());
  return is_float(dtype) ? saturate(as<double>(), to) : from_bits(to, bits);
}

bool Scalar::fits(DType to) const {
  if (is_float(to)) return true;
  if (is_float(dtype)) return false;
  const bool top_bit = (bits >> 63) != 0;
  return cast(to).bits == bits && (!top_bit || is_signed(dtype) == is_signed(to));
}

std::string Scalar::str() const {
  if (is_float(dtype)) return fmt::format("{}", as<double>());
  return is_signed(dtype) ? std::to_string(as<std::int64_t>()) : std::to_string(bits);
}

std::size_t ArrayView::size() const {
  std::size_t count = 1;
  for (const Axis& axis : axes) count *= axis.extent;
  return count;
}

bool ArrayView::contiguous() const {
  std::ptrdiff_t expected = size_of(dtype);
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (axis->extent > 1 && axis->stride != expected) return size() == 0;
    expected *= static_cast<std::ptrdiff_t>(axis->extent);
  }
  return true;
}

std::pair<std::byte*, std::byte*> ArrayView::byte_range() const {
  if (size() == 0) return {data, data};
  std::pair range(data, data + size_of(dtype));
  for (const auto& [extent, stride] : axes)
    (stride < 0 ? range.first : range.second) += stride * static_cast<std::ptrdiff_t>(extent - 1);
  return range;
}

std::vector<Scalar> ArrayView::elements() const {
  const std::endian order = big_endian ? std::endian::big : std::endian::little;
  std::vector<Scalar> all(size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::byte* item = data;
    std::size_t rest = i;
    for (auto axis = axes.rbegin(); axis != axes.rend(); rest /= axis++->extent)
      item += static_cast<std::ptrdiff_t>(rest % axis->extent) * axis->stride;
    all[i] = Scalar::from_bits(dtype, read_bytes(item, size_of(dtype), order));
  }
  return all;
}

}  // namespace synth

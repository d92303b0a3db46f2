#include "kernel/promotion.hpp"

#include <algorithm>

namespace synth::kernel {
namespace {

int kind_rank(DType dtype) { return is_float(dtype) ? 2 : is_integer(dtype) ? 1 : 0; }

DType promote_strong(DType a, DType b) {
  if (kind_rank(a) < kind_rank(b) || (kind_rank(a) == kind_rank(b) && size_of(a) < size_of(b)))
    std::swap(a, b);
  if (b == DType::boolean) return a;
  if (is_float(a)) return is_integer(b) && size_of(b) >= 4 ? DType::float64 : a;
  if (is_signed(a) == is_signed(b) || (is_signed(a) && size_of(a) > size_of(b))) return a;
  return size_of(a) == 8 ? DType::float64
                         : integer_dtype(2 * static_cast<std::size_t>(size_of(a)), true);
}

}  // namespace

Type promote(Type a, Type b) {
  const int lanes = std::max(a.lanes, b.lanes);
  if (a.weak == b.weak) return {promote_strong(a.dtype, b.dtype), lanes, a.weak};
  if (a.weak) std::swap(a, b);
  return {kind_rank(b.dtype) > kind_rank(a.dtype) ? b.dtype : a.dtype, lanes};
}

bool can_assign(Type from, DType to) {
  if (kind_rank(from.dtype) != kind_rank(to)) return kind_rank(from.dtype) < kind_rank(to);
  return from.weak || !is_signed(from.dtype) || is_signed(to);
}

}  // namespace synth::kernel

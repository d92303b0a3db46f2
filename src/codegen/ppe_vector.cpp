// The PPE's vector arithmetic and constants.
#include <algorithm>

#include "codegen/ppe_selector.hpp"

namespace synth::codegen {
namespace {

constexpr std::array<std::uint32_t, 4> float_signs{0x80000000, 0x80000000, 0x80000000, 0x80000000};

}  // namespace

Reg PpeSelector::splat(Type scalar, Reg x) {
  const int size = size_of(scalar.dtype);
  store(scalar, x, scratch());
  if (size == 8) store(scalar, x, scratch(8));
  const Reg loaded = load({DType::uint32, 4}, scratch());
  if (size == 8) return loaded;
  return size == 1   ? make(vmx::vspltb, loaded, 0)
         : size == 2 ? make(vmx::vsplth, loaded, 0)
                     : make(vmx::vspltw, loaded, 0);
}

Reg PpeSelector::load_vector_constant(const Value& value) {
  const auto words = words_of(value.bytes);
  if (std::ranges::count(words, words[0]) == 4) {
    const auto low = static_cast<std::int8_t>(words[0]);
    for (const int size : {4, 2, 1}) {
      const std::uint32_t lane =
          Scalar::of(low).cast(integer_dtype(size, false)).as<std::uint32_t>();
      if (low >= -16 && low < 16 && lane * by_size(size, 0x01010101U, 0x00010001U, 1U) == words[0])
        return make(by_size(size, vmx::vspltisb, vmx::vspltish, vmx::vspltisw), low);
    }
    if (words != float_signs)
      return splat({DType::int32}, load_integer(static_cast<std::int32_t>(words[0])));
    const Reg ones = make(vmx::vspltisw, -1);
    return make(vmx::vslw, ones, ones);
  }
  for (int i = 0; i < 4; ++i)
    store({DType::int32}, load_integer(static_cast<std::int32_t>(words[i])), scratch(4 * i));
  return load(value.type, scratch());
}

Reg PpeSelector::compute_vector_float(const Value& value) {
  const Reg x = reg(value.args[0]);
  const Reg y = reg(value.args[1]);
  switch (value.op) {
    case Op::add: return make(vmx::vaddfp, x, y);
    case Op::sub: return make(vmx::vsubfp, x, y);
    case Op::mul:
      return make(vmx::vmaddfp, x, y, constant_words(float_signs));  // adding -0 changes nothing
    case Op::fma: return make(vmx::vmaddfp, x, y, reg(value.args[2]));
    case Op::less: return make(vmx::vcmpgtfp, y, x);
    case Op::less_equal: return make(vmx::vcmpgefp, y, x);
    case Op::equal: return make(vmx::vcmpeqfp, x, y);
    default: unexpected(value);
  }
}

Reg PpeSelector::multiply_vectors(const Value& value) {
  const Reg x = reg(value.args[0]);
  const Reg y = reg(value.args[1]);
  const int size = size_of(value.type.dtype);
  if (size == 2) return make(vmx::vmladduhm, x, y, constant_words({}));
  if (size == 1) {
    const Reg even = make(vmx::vmuleub, x, y);
    const Reg odd = make(vmx::vmuloub, x, y);
    return make(vmx::vperm, even, odd,
                constant_words({0x01110313, 0x05150717, 0x09190B1B, 0x0D1D0F1F}));
  }
  // Shifts look at the low five bits of their count, so -16 stands for 16.
  const Reg sixteen = constant_words({~15U, ~15U, ~15U, ~15U});
  const Reg swapped = make(vmx::vrlw, y, sixteen);
  const Reg cross = make(vmx::vslw, make(vmx::vmsumuhm, x, swapped, constant_words({})), sixteen);
  return make(vmx::vadduwm, make(vmx::vmulouh, x, y), cross);
}

Reg PpeSelector::compute_vector(const Value& value) {
  const auto [a, b, c] = value.args;
  const Type operand = tree[a].type;
  const Reg x = reg(a);
  if (value.op == Op::splat) return splat(operand, x);
  if (value.op == Op::view) return x;
  const Reg y = reg(b);
  if (value.op == Op::select) return make(vmx::vsel, reg(c), y, x);
  if (value.op == Op::permute) return make(vmx::vperm, x, y, reg(c));
  if (is_bitwise(value.op)) return make(by_logic(value.op, vmx::vand, vmx::vor, vmx::vxor), x, y);
  const int size = size_of(operand.dtype);
  if (size == 8) unexpected(value);
  if (is_float(operand.dtype)) return compute_vector_float(value);
  switch (value.op) {
    case Op::add: return make(by_size(size, vmx::vaddubm, vmx::vadduhm, vmx::vadduwm), x, y);
    case Op::sub: return make(by_size(size, vmx::vsububm, vmx::vsubuhm, vmx::vsubuwm), x, y);
    case Op::mul: return multiply_vectors(value);
    case Op::equal: return make(by_size(size, vmx::vcmpequb, vmx::vcmpequh, vmx::vcmpequw), x, y);
    case Op::less:
      return make(is_signed(operand.dtype)
                      ? by_size(size, vmx::vcmpgtsb, vmx::vcmpgtsh, vmx::vcmpgtsw)
                      : by_size(size, vmx::vcmpgtub, vmx::vcmpgtuh, vmx::vcmpgtuw),
                  y, x);
    default: unexpected(value);
  }
}

}  // namespace synth::codegen

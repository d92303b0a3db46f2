// The PPE's vector arithmetic and constants.
#include <algorithm>

#include "codegen/ppe_selector.hpp"

namespace synth::codegen {
namespace {

constexpr std::array<std::uint32_t, 4> float_signs{0x80000000, 0x80000000, 0x80000000, 0x80000000};

}  // namespace

Reg PpeSelector::splat(Type scalar, Reg x) {
  const int size = size_of(scalar.dtype);
  store(scalar, x, scratch, use_scratch());
  if (size == 8) store(scalar, x, scratch + 8, use_scratch());
  const Reg loaded = load({DType::uint32, 4}, scratch, use_scratch());
  return size == 8 ? loaded
                   : make(size == 1   ? vmx::vspltb
                          : size == 2 ? vmx::vsplth
                                      : vmx::vspltw,
                          loaded, 0);
}

Reg PpeSelector::load_vector_constant(const Value& value) {
  const auto words = words_of(value.bytes);
  if (std::ranges::count(words, words[0]) == 4) {
    const auto word = static_cast<std::int32_t>(words[0]);
    if (word >= -16 && word < 16) return make(vmx::vspltisw, word);
    if (words != float_signs) return splat({DType::int32}, load_integer(word));
    const Reg ones = make(vmx::vspltisw, -1);
    return make(vmx::vslw, ones, ones);
  }
  for (int i = 0; i < 4; ++i)
    store({DType::int32}, load_integer(static_cast<std::int32_t>(words[i])), scratch + 4 * i,
          use_scratch());
  return load(value.type, scratch, use_scratch());
}

Reg PpeSelector::compute_vector_float(const Value& value) {
  const Reg x = reg(value.args[0]);
  if (value.op == Op::neg) return make(vmx::vxor, x, constant_words(float_signs));
  const Reg y = reg(value.args[1]);
  switch (value.op) {
    case Op::add: return make(vmx::vaddfp, x, y);
    case Op::sub: return make(vmx::vsubfp, x, y);
    case Op::mul:
      return make(vmx::vmaddfp, x, y, constant_words(float_signs));  // adding -0 changes nothing
    case Op::fma: return make(vmx::vmaddfp, x, y, reg(value.args[2]));
    default: unsupported(value);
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
  if (value.op == Op::convert && is_integer(operand.dtype) && is_integer(value.type.dtype))
    return make(vmx::vmr, x);
  if (value.op == Op::convert) unsupported(value);
  if (value.op == Op::select) {
    const Reg chosen = reg(b);
    return make(vmx::vsel, reg(c), chosen, x);
  }
  if (value.op >= Op::and_ && value.op <= Op::xor_) {
    return make(value.op == Op::and_  ? vmx::vand
                : value.op == Op::or_ ? vmx::vor
                                      : vmx::vxor,
                x, reg(b));
  }
  const int size = size_of(operand.dtype);
  if (size == 8) unsupported(value);
  if (is_float(operand.dtype)) return compute_vector_float(value);
  const auto sized = [&](auto bytes, auto halfwords, auto words) {
    return size == 1 ? bytes : size == 2 ? halfwords : words;
  };
  switch (value.op) {
    case Op::add: return make(sized(vmx::vaddubm, vmx::vadduhm, vmx::vadduwm), x, reg(b));
    case Op::sub: return make(sized(vmx::vsububm, vmx::vsubuhm, vmx::vsubuwm), x, reg(b));
    case Op::mul: return multiply_vectors(value);
    case Op::less: return make(sized(vmx::vcmpgtsb, vmx::vcmpgtsh, vmx::vcmpgtsw), reg(b), x);
    default: unsupported(value);
  }
}

}  // namespace synth::codegen

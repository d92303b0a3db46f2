// The PPE's scalar arithmetic.
#include "codegen/ppe_selector.hpp"

namespace synth::codegen {

Reg PpeSelector::add_constant(Reg x, std::int64_t number) {
  return fits_16(number) ? make(ppc::addi, x, number)
                         : make(ppc::add, x, constant(DType::int64, number));
}

Reg PpeSelector::extend(Reg x, DType dtype) {
  const int size = size_of(dtype);
  if (size == 8 || !is_integer(dtype)) return x;
  return is_signed(dtype) ? make(by_size(size, ppc::extsb, ppc::extsh, ppc::extsw), x)
                          : make(ppc::clrldi, x, 64 - 8 * size);
}

Reg PpeSelector::compute_bits(const Value& value) {
  const auto [a, b, unused] = value.args;
  const Reg x = reg(a);
  const auto number = immediate(b, INT64_MIN, INT64_MAX);
  const auto bits = static_cast<std::uint64_t>(number.value_or(0));
  if (number && value.op == Op::and_) {
    if (std::has_single_bit(bits + 1)) return make(ppc::clrldi, x, std::countl_zero(bits));
    if (std::has_single_bit(0 - bits)) return make(ppc::rldicr, x, 0, 63 - std::countr_zero(bits));
    if (bits <= 0xFFFF && !raw.names(isa::Kind::cr, 0)) return make(ppc::andi_rc, x, bits);
  } else if (number) {
    if (bits <= 0xFFFF) return make(value.op == Op::or_ ? ppc::ori : ppc::xori, x, bits);
    if (*number == -1 && value.op == Op::xor_) return make(ppc::not_, x);
  }
  return make(by_logic(value.op, ppc::and_, ppc::or_, ppc::xor_), x, reg(b));
}

Reg PpeSelector::compute_integer(const Value& value) {
  const auto [a, b, unused] = value.args;
  const DType dtype = value.type.dtype;
  if (value.op == Op::sub && immediate(a, 0, 0)) return wrap(make(ppc::neg, reg(b)), dtype);
  const Reg x = reg(a);
  const auto small = b != none ? signed_immediate(b, -32768, 32767) : std::nullopt;
  switch (value.op) {
    case Op::shl_by: return wrap(make(ppc::sldi, x, value.number), dtype);
    case Op::shr_by: return make(ppc::srdi, extend_with_zeros(x, dtype), value.number);
    case Op::sar_by: return make(ppc::sradi, x, value.number);
    case Op::add:
      return wrap(small ? make(ppc::addi, x, *small) : make(ppc::add, x, reg(b)), dtype);
    case Op::sub: return wrap(make(ppc::subf, reg(b), x), dtype);
    case Op::mul:
      return wrap(small ? make(ppc::mulli, x, *small) : make(ppc::mulld, x, reg(b)), dtype);
    default: unexpected(value);
  }
}

Reg PpeSelector::compute_float(const Value& value) {
  const bool single = value.type.dtype == DType::float32;
  const Reg x = reg(value.args[0]);
  const Reg y = reg(value.args[1]);
  switch (value.op) {
    case Op::add: return make(single ? ppc::fadds : ppc::fadd, x, y);
    case Op::sub: return make(single ? ppc::fsubs : ppc::fsub, x, y);
    case Op::mul: return make(single ? ppc::fmuls : ppc::fmul, x, y);
    case Op::div: return make(single ? ppc::fdivs : ppc::fdiv, x, y);
    case Op::fma: return make(single ? ppc::fmadds : ppc::fmadd, x, y, reg(value.args[2]));
    default: unexpected(value);
  }
}

Reg PpeSelector::convert(const Value& value) {
  const Type from = tree[value.args[0]].type;
  const DType to = value.type.dtype;
  const Reg x = reg(value.args[0]);
  if (is_float(from.dtype) != is_float(to)) {
    store(from, x, scratch());
    return load(value.type, scratch(), needs_high_bits());
  }
  return to == DType::float32 ? make(ppc::frsp, x)
         : is_float(to)       ? x
                              : convert_integer(x, from.dtype, to);
}

Reg PpeSelector::compute_truth(const Value& comparison) {
  const auto [a, b, unused] = comparison.args;
  const DType dtype = tree[a].type.dtype;
  const auto difference = [&, a = a, b = b] {
    const auto number = immediate(b, -32767, 32767);
    const Reg x = reg(a);
    return number == 0 ? x : number ? make(ppc::addi, x, -*number) : make(ppc::subf, reg(b), x);
  };
  if (is_integer(dtype) && comparison.op == Op::equal)
    return make(ppc::srdi, make(ppc::cntlzd, difference()), 6);
  if (is_integer(dtype) && (size_of(dtype) < 8 || (is_signed(dtype) && immediate(b, 0, 0))))
    return make(ppc::srdi, difference(), 63);
  const int bit = compare(comparison);
  return make(ppc::rlwinm, make(ppc::mfocrf, 0x80 >> bit / 4), (bit + 1) % 32, 31, 31);
}

Reg PpeSelector::choose(const Value& value) {
  const Reg chosen = reg(value.args[1]);
  const Reg result = copy_of(reg(value.args[2]));
  const Label done = code.new_label();
  branch(value.args[0], false, done);
  copy(result, chosen);
  bind(done);
  return result;
}

/// A shift that fills with the sign sets the carry, which raw instructions may be keeping.
Reg PpeSelector::compute(const Value& value) {
  const bool sets_carry =
      value.op == Op::sar_by || (value.op == Op::native && value.number == ppc::srad.index);
  if (!sets_carry || (raw.effects & isa::effect::uses_xer) == 0) return dispatch(value);
  const Reg saved = make(ppc::mfxer);
  const Reg result = dispatch(value);
  emit(ppc::mtxer(saved));
  return result;
}

Reg PpeSelector::dispatch(const Value& value) {
  if (value.op == Op::native) return compute_native(value);
  const auto [a, b, c] = value.args;
  if (value.op == Op::frame) return add_constant(frame_top(), -value.number);
  if (value.op == Op::load) return load(value.type, address(a, b, value.number), needs_high_bits());
  if (kernel::has_effect(value.op)) return access_shared(value);
  if (value.type.is_vector()) return compute_vector(value);
  switch (value.op) {
    case Op::convert:
    case Op::view: return convert(value);
    case Op::select: return choose(value);
    case Op::extract:
      store(tree[a].type, reg(a), scratch());
      return load(value.type, scratch(static_cast<int>(value.number) * size_of(value.type.dtype)),
                  needs_high_bits());
    case Op::less:
    case Op::less_equal:
    case Op::equal: return compute_truth(value);
    case Op::and_:
    case Op::or_:
    case Op::xor_: return compute_bits(value);
    default: return is_float(value.type.dtype) ? compute_float(value) : compute_integer(value);
  }
}

}  // namespace synth::codegen

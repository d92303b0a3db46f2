// The PPE's scalar arithmetic, constants, loads and stores.
#include "codegen/ppe_selector.hpp"

namespace synth::codegen {
namespace {

constexpr Reg stack_pointer{isa::Kind::gpr, 0, 1};

constexpr bool fits_16(std::int64_t number) { return number == static_cast<std::int16_t>(number); }

}  // namespace

Reg PpeSelector::use_scratch() {
  code.frame_size = 16;
  return stack_pointer;
}

Reg PpeSelector::load_integer(std::int64_t number) {
  if (fits_16(number)) return make(ppc::li, number);
  const auto insert = [&](auto mnemonic, Reg x, int shift) {
    const std::int64_t half = (number >> shift) & 0xFFFF;
    return half != 0 ? make(mnemonic, x, half) : x;
  };
  if (number == static_cast<std::int32_t>(number))
    return insert(ppc::ori, make(ppc::lis, number >> 16), 0);
  return insert(ppc::ori, insert(ppc::oris, make(ppc::sldi, load_integer(number >> 32), 32), 16),
                0);
}

Reg PpeSelector::load_constant(const Value& value) {
  if (value.type.is_vector()) return load_vector_constant(value);
  if (!is_float(value.type.dtype)) return load_integer(value.number);
  store({integer_dtype(size_of(value.type.dtype), true)}, load_integer(value.number), scratch,
        use_scratch());
  return load(value.type, scratch, stack_pointer);
}

Reg PpeSelector::load_argument(Type type, int stack_offset) {
  const Reg result = fresh(object::register_kind(Isa::ppc, type.dtype, 1));
  emit(type.dtype == DType::float32   ? ppc::lfs(result, stack_offset + 4, stack_pointer)
       : type.dtype == DType::float64 ? ppc::lfd(result, stack_offset, stack_pointer)
                                      : ppc::ld(result, stack_offset, stack_pointer))
      .in_caller_frame = true;
  return result;
}

Reg PpeSelector::load(Type type, int offset, Reg base) {
  if (type.is_vector())
    return offset == 0 ? make(vmx::lvx, 0, base)
                       : make(vmx::lvx, base, constant(DType::int64, offset));
  switch (type.dtype) {
    case DType::int8: return make(ppc::extsb, make(ppc::lbz, offset, base));
    case DType::int16: return make(ppc::lha, offset, base);
    case DType::int32: return make(ppc::lwa, offset, base);
    case DType::uint16: return make(ppc::lhz, offset, base);
    case DType::uint32: return make(ppc::lwz, offset, base);
    case DType::int64:
    case DType::uint64: return make(ppc::ld, offset, base);
    case DType::float32: return make(ppc::lfs, offset, base);
    case DType::float64: return make(ppc::lfd, offset, base);
    default: return make(ppc::lbz, offset, base);
  }
}

void PpeSelector::store(Type type, Reg value, int offset, Reg base) {
  const int size = size_of(type.dtype);
  if (type.is_vector()) {
    emit(offset == 0 ? vmx::stvx(value, 0, base)
                     : vmx::stvx(value, base, constant(DType::int64, offset)));
  } else if (is_float(type.dtype)) {
    emit((size == 4 ? ppc::stfs : ppc::stfd)(value, offset, base));
  } else {
    emit((size == 1   ? ppc::stb
          : size == 2 ? ppc::sth
          : size == 4 ? ppc::stw
                      : ppc::std)(value, offset, base));
  }
}

void PpeSelector::store(const kernel::Store& store) {
  const Reg value = reg(store.value);
  this->store(tree[store.value].type, value, store.offset, reg(store.address));
}

Reg PpeSelector::add_constant(Reg x, std::int64_t number) {
  return fits_16(number) ? make(ppc::addi, x, number)
                         : make(ppc::add, x, constant(DType::int64, number));
}

Reg PpeSelector::extend(Reg x, DType dtype) {
  const int size = size_of(dtype);
  if (size == 8) return x;
  if (!is_signed(dtype)) return make(ppc::clrldi, x, 64 - 8 * size);
  return make(size == 1 ? ppc::extsb : size == 2 ? ppc::extsh : ppc::extsw, x);
}

Reg PpeSelector::compute_integer(const Value& value) {
  const auto [a, b, unused] = value.args;
  const DType dtype = value.type.dtype;
  if (value.op == Op::sub && immediate(a, 0, 0)) return extend(make(ppc::neg, reg(b)), dtype);
  const Reg x = reg(a);
  if (value.op == Op::shl) return extend(make(ppc::sldi, x, value.number), dtype);
  if (value.op == Op::shr)
    return make(ppc::srdi, extend(x, integer_dtype(size_of(dtype), false)), value.number);
  const auto small = immediate(b, -32767, 32767);
  const auto mask = immediate(b, 0, 65535);
  switch (value.op) {
    case Op::add:
      return extend(small ? make(ppc::addi, x, *small) : make(ppc::add, x, reg(b)), dtype);
    case Op::sub:
      return extend(small ? make(ppc::addi, x, -*small) : make(ppc::subf, reg(b), x), dtype);
    case Op::mul:
      return extend(small ? make(ppc::mulli, x, *small) : make(ppc::mulld, x, reg(b)), dtype);
    case Op::div: return make(ppc::divdu, x, reg(b));
    case Op::and_: return make(ppc::and_, x, reg(b));
    case Op::or_: return mask ? make(ppc::ori, x, *mask) : make(ppc::or_, x, reg(b));
    case Op::xor_: return mask ? make(ppc::xori, x, *mask) : make(ppc::xor_, x, reg(b));
    default: unsupported(value);
  }
}

Reg PpeSelector::compute_float(const Value& value) {
  const bool single = value.type.dtype == DType::float32;
  const Reg x = reg(value.args[0]);
  if (value.op == Op::neg) return make(ppc::fneg, x);
  const Reg y = reg(value.args[1]);
  switch (value.op) {
    case Op::add: return make(single ? ppc::fadds : ppc::fadd, x, y);
    case Op::sub: return make(single ? ppc::fsubs : ppc::fsub, x, y);
    case Op::mul: return make(single ? ppc::fmuls : ppc::fmul, x, y);
    case Op::div: return make(single ? ppc::fdivs : ppc::fdiv, x, y);
    case Op::fma: return make(single ? ppc::fmadds : ppc::fmadd, x, y, reg(value.args[2]));
    default: unsupported(value);
  }
}

Reg PpeSelector::convert(const Value& value) {
  const DType from = tree[value.args[0]].type.dtype;
  const DType to = value.type.dtype;
  const Reg x = reg(value.args[0]);
  if (is_float(from) && is_float(to))
    return to == DType::float32 ? make(ppc::frsp, x) : make(ppc::fmr, x);
  if (is_float(to)) {
    store({from}, x, scratch, use_scratch());
    return make(ppc::fcfid, load({to}, scratch, stack_pointer));
  }
  if (is_float(from)) {
    store({from == DType::float32 ? DType::float64 : from}, make(ppc::fctidz, x), scratch,
          use_scratch());
    if (to == DType::uint64) unsupported(value);
    return extend(load({DType::int64}, scratch, stack_pointer), to);
  }
  const bool holds_all =
      size_of(to) == 8 || (size_of(from) < size_of(to) && (is_signed(to) || !is_signed(from)));
  if (!holds_all) return extend(x, to);
  const Reg result = fresh(isa::Kind::gpr);
  copy(result, x);
  return result;
}

Reg PpeSelector::compute(const Value& value) {
  if (value.op == Op::load)
    return load(value.type, static_cast<int>(value.number), reg(value.args[0]));
  if (value.type.is_vector()) return compute_vector(value);
  if (value.op == Op::convert) return convert(value);
  if (value.op != Op::select)
    return is_float(value.type.dtype) ? compute_float(value) : compute_integer(value);
  const Reg chosen = reg(value.args[1]);
  const Reg result = fresh(chosen.kind);
  const Label done = code.new_label();
  copy(result, reg(value.args[2]));
  branch_unless(value.args[0], done);
  copy(result, chosen);
  bind(done);
  return result;
}

}  // namespace synth::codegen

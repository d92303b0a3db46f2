// The PPE's loads, stores and scalar constants.
#include "codegen/ppe_selector.hpp"
#include "object/abi.hpp"

namespace synth::codegen {
namespace {

constexpr Reg stack_pointer{isa::Kind::gpr, 0, 1};

}  // namespace

PpeSelector::Address PpeSelector::scratch(int offset) {
  code.spill_size = 16;
  return {stack_pointer, {}, object::ppe_frame_header + offset};
}

/// Asking for scratch space makes sure that there is a frame, which begins with the back chain.
Reg PpeSelector::frame_top() { return make(ppc::ld, 0, scratch().base); }

PpeSelector::Address PpeSelector::address(ValueId base, ValueId index, std::int64_t offset) {
  const Reg start = reg(base);
  if (index == none) return {start, {}, static_cast<int>(offset)};
  const auto fixed = immediate(index, -30000, 30000);
  return fixed ? Address{start, {}, static_cast<int>(*fixed)} : Address{start, reg(index)};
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
  const DType bits = integer_dtype(size_of(value.type.dtype), true);
  store({bits}, load_integer(Scalar::from_bits(bits, value.number).as<std::int64_t>()), scratch());
  return load(value.type, scratch());
}

Reg PpeSelector::load_argument(Type type, int stack_offset) {
  if (!is_float(type.dtype)) type.dtype = DType::int64;
  return load(type, {frame_top(), {}, stack_offset + 8 - size_of(type.dtype)});
}

Reg PpeSelector::load(Type type, const Address& from, bool extended) {
  const auto& [base, index, offset] = from;
  if (type.is_vector()) {
    if (!index && offset == 0) return make(vmx::lvx, 0, base);
    return make(vmx::lvx, base, index ? *index : constant(DType::int64, offset));
  }
  const auto either = [&](auto displaced, auto indexed) {
    return from.index ? make(indexed, from.base, *from.index)
                      : make(displaced, from.offset, from.base);
  };
  switch (is_signed(type.dtype) && !extended ? integer_dtype(size_of(type.dtype), false)
                                             : type.dtype) {
    case DType::int8: return make(ppc::extsb, either(ppc::lbz, ppc::lbzx));
    case DType::int16: return either(ppc::lha, ppc::lhax);
    case DType::int32: return either(ppc::lwa, ppc::lwax);
    case DType::uint16: return either(ppc::lhz, ppc::lhzx);
    case DType::uint32: return either(ppc::lwz, ppc::lwzx);
    case DType::int64:
    case DType::uint64: return either(ppc::ld, ppc::ldx);
    case DType::float32: return either(ppc::lfs, ppc::lfsx);
    case DType::float64: return either(ppc::lfd, ppc::lfdx);
    default: return either(ppc::lbz, ppc::lbzx);
  }
}

Reg PpeSelector::access_shared(const Value& value) {
  const Reg place = reg(value.args[0]);
  if (value.op == Op::load_register) return load(value.type, {place});
  if (value.op == Op::load_reserved)
    return make(size_of(value.type.dtype) == 8 ? ppc::ldarx : ppc::lwarx, 0, place);
  const bool is_wide = size_of(tree[value.args[1]].type.dtype) == 8;
  emit((is_wide ? ppc::stdcx_rc : ppc::stwcx_rc)(reg(value.args[1]), 0, place));
  return make(ppc::rlwinm, make(ppc::mfcr), 3, 31, 31);  // cr0's EQ
}

void PpeSelector::store(Type type, Reg value, const Address& to, int lane_size) {
  if (type.is_vector()) {
    const auto mnemonic =
        lane_size == 0 ? vmx::stvx : by_size(lane_size, vmx::stvebx, vmx::stvehx, vmx::stvewx);
    emit(!to.index && to.offset == 0
             ? mnemonic(value, 0, to.base)
             : mnemonic(value, to.base, to.index ? *to.index : constant(DType::int64, to.offset)));
    return;
  }
  const auto either = [&](auto displaced, auto indexed) {
    emit(to.index ? indexed(value, to.base, *to.index) : displaced(value, to.offset, to.base));
  };
  const int size = size_of(type.dtype);
  if (is_float(type.dtype))
    return size == 4 ? either(ppc::stfs, ppc::stfsx) : either(ppc::stfd, ppc::stfdx);
  if (size == 8) return either(ppc::std, ppc::stdx);
  either(by_size(size, ppc::stb, ppc::sth, ppc::stw),
         by_size(size, ppc::stbx, ppc::sthx, ppc::stwx));
}

void PpeSelector::store(const kernel::Store& store) {
  const Reg value = reg(store.value);
  this->store(tree[store.value].type, value, address(store.address, store.index, store.offset),
              store.lane_size);
}

}  // namespace synth::codegen

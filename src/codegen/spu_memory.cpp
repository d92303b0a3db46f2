// The SPU's constants, loads and stores.
#include <algorithm>

#include "codegen/spu_selector.hpp"

namespace synth::codegen {

Reg SpuSelector::load_argument(Type /*type*/, int /*stack_offset*/) {
  throw std::logic_error("an SPU's arguments are all in registers");
}

Reg SpuSelector::load_word(std::uint32_t word) {
  if (const auto number = static_cast<std::int32_t>(word); fits_16(number))
    return make(spu::il, number);
  if (word < 1 << 18) return make(spu::ila, word);
  if (word >> 16 == (word & 0xFFFF)) return make(spu::ilh, word >> 16);
  const Reg result = make(spu::ilhu, word >> 16);
  if ((word & 0xFFFF) != 0) emit(spu::iohl(result, word & 0xFFFF));
  return result;
}

Reg SpuSelector::load_constant(const Value& value) {
  const auto low =
      static_cast<std::uint32_t>(value.type.dtype == DType::boolean ? -value.number : value.number);
  const auto high = static_cast<std::uint32_t>(value.number >> 32);
  if (!value.type.is_vector())
    return size_of(value.type.dtype) <= 4 ? load_word(low) : constant_words({high, low, high, low});
  const auto words = words_of(value.bytes);
  if (std::ranges::count(words, words[0]) == 4) return load_word(words[0]);
  const auto [entry, added] = code.pool.try_emplace(value.bytes, code.labels);
  if (added) code.new_label();
  const Reg result = make(spu::lqr, Label{code.owner, entry->second});
  output().back().space = kernel::constant_space;
  return result;
}

Reg SpuSelector::add_constant(Reg x, std::int64_t number) {
  if (number == 0) return x;
  return number >= -512 && number < 512 ? make(spu::ai, x, number)
                                        : make(spu::a, x, constant(DType::int32, number));
}

std::pair<Reg, int> SpuSelector::quadword_address(ValueId base, ValueId index, std::int64_t offset,
                                                  Type type) {
  Reg address = reg(base);
  if (const auto fixed = index != none ? immediate(index, INT32_MIN, INT32_MAX) : 0) {
    offset += *fixed;
  } else {
    address = make(spu::a, address, reg(index));
  }
  const bool fits =
      type.is_vector() && offset % 16 == 0 && std::abs(offset) <= spu::max_displacement;
  return fits ? std::pair(address, static_cast<int>(offset))
              : std::pair(add_constant(address, offset), 0);
}

std::optional<std::int64_t> SpuSelector::fixed_address(ValueId base, ValueId index,
                                                       std::int64_t offset, Type type) const {
  constexpr std::int64_t last = spu::local_store_size - 16;
  const auto address =
      type.is_vector() && index == none ? immediate(base, -offset, last - offset) : std::nullopt;
  return address ? std::optional((*address + offset) & ~15) : std::nullopt;
}

Reg SpuSelector::load(const Value& value) {
  if (const auto fixed = fixed_address(value.args[0], value.args[1], value.number, value.type))
    return make(spu::lqa, *fixed);
  if (value.type.is_vector() && value.args[1] != none && value.number == 0 &&
      !tree.uniform(value.args[1]))
    return make(spu::lqx, reg(value.args[0]), reg(value.args[1]));
  const auto [address, offset] =
      quadword_address(value.args[0], value.args[1], value.number, value.type);
  const Reg quadword = make(spu::lqd, offset, address);
  if (value.type.is_vector()) return quadword;
  const int size = size_of(value.type.dtype);
  return wrap(make(spu::rotqby, quadword, add_constant(address, std::min(size - 4, 0))),
              value.type.dtype);
}

void SpuSelector::store(const kernel::Store& store) {
  const Type type = tree[store.value].type;
  Reg value = reg(store.value);
  if (const auto fixed = fixed_address(store.address, store.index, store.offset, type))
    return static_cast<void>(emit(spu::stqa(value, *fixed)));
  const auto [address, offset] = quadword_address(store.address, store.index, store.offset, type);
  if (!type.is_vector()) {
    const int size = size_of(type.dtype);
    const Reg control =
        make(size == 8 ? spu::cdd : by_size(size, spu::cbd, spu::chd, spu::cwd), 0, address);
    value = make(spu::shufb, value, make(spu::lqd, 0, address), control);
  }
  emit(spu::stqd(value, offset, address));
}

}  // namespace synth::codegen

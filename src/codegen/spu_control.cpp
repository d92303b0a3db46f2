// The SPU's constants, loads, stores and loops.
#include <algorithm>

#include "codegen/spu_selector.hpp"

namespace synth::codegen {
namespace {

constexpr int max_displacement = 8176;

}  // namespace

std::unique_ptr<Selector> make_spu_selector(const kernel::Tree& tree, const RawUsage& raw) {
  return std::make_unique<SpuSelector>(tree, raw);
}

Reg SpuSelector::load_argument(Type /*type*/, int /*stack_offset*/) {
  throw std::logic_error("an SPU's arguments are all in registers");
}

Reg SpuSelector::load_word(std::uint32_t word) {
  if (const auto number = static_cast<std::int32_t>(word);
      number == static_cast<std::int16_t>(number))
    return make(spu::il, number);
  if (word < 1 << 18) return make(spu::ila, word);
  if (word >> 16 == (word & 0xFFFF)) return make(spu::ilh, word >> 16);
  const Reg result = make(spu::ilhu, word >> 16);
  if ((word & 0xFFFF) != 0) emit(spu::iohl(result, word & 0xFFFF));
  return result;
}

Reg SpuSelector::load_constant(const Value& value) {
  const auto low = static_cast<std::uint32_t>(value.number);
  const auto high = static_cast<std::uint32_t>(value.number >> 32);
  if (!value.type.is_vector())
    return size_of(value.type.dtype) <= 4 ? load_word(low) : constant_words({high, low, high, low});
  const auto words = words_of(value.bytes);
  if (std::ranges::count(words, words[0]) == 4) return load_word(words[0]);
  const auto [entry, added] = code.pool.try_emplace(value.bytes, code.labels);
  if (added) code.new_label();
  return make(spu::lqr, Label{code.owner, entry->second});
}

Reg SpuSelector::add_constant(Reg x, std::int64_t number) {
  if (number == 0) return x;
  return number >= -512 && number < 512 ? make(spu::ai, x, number)
                                        : make(spu::a, x, constant(DType::int32, number));
}

Reg SpuSelector::load(const Value& value) {
  const Reg base = reg(value.args[0]);
  if (value.type.is_vector() && value.number <= max_displacement)
    return make(spu::lqd, value.number, base);
  const Reg address = add_constant(base, value.number);
  const Reg quadword = make(spu::lqd, 0, address);
  if (value.type.is_vector()) return quadword;
  const int size = size_of(value.type.dtype);
  return extend(make(spu::rotqby, quadword, add_constant(address, std::min(size - 4, 0))),
                value.type.dtype);
}

void SpuSelector::store(const kernel::Store& store) {
  const Type type = tree[store.value].type;
  Reg value = reg(store.value);
  const bool direct = type.is_vector() && store.offset <= max_displacement;
  const Reg address = add_constant(reg(store.address), direct ? 0 : store.offset);
  if (!type.is_vector()) {
    const int size = size_of(type.dtype);
    const Reg control = make(size == 1   ? spu::cbd
                             : size == 2 ? spu::chd
                             : size == 4 ? spu::cwd
                                         : spu::cdd,
                             0, address);
    value = make(spu::shufb, value, make(spu::lqd, 0, address), control);
  }
  emit(spu::stqd(value, direct ? store.offset : 0, address));
}

void SpuSelector::repeat(const kernel::Repeat& repeat) {
  const Reg counter = code.symbol(repeat.counter);
  const bool wide = size_of(tree.variables[repeat.counter].type.dtype) == 8;
  const auto positive = [&] {
    return wide ? greater64(counter, constant_words({}), true) : make(spu::cgti, counter, 0);
  };
  const Label top = code.new_label();
  const Label end = code.new_label();
  emit(spu::brz(positive(), end));
  enter_loop();
  bind(top);
  select(repeat.body);
  copy(counter, wide ? add64(counter, constant(DType::int64, -repeat.step))
                     : add_constant(counter, -repeat.step));
  emit(spu::brnz(positive(), top));
  leave_loop();
  bind(end);
}

}  // namespace synth::codegen

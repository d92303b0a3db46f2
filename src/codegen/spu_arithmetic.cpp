// The SPU's arithmetic. Scalars and vectors of one width use the same instructions.
#include "codegen/spu_selector.hpp"

namespace synth::codegen {
namespace {

constexpr std::array<std::uint32_t, 4> repeated(std::uint32_t word) {
  return {word, word, word, word};
}

// Bytes of a shufb control that give a constant.
constexpr std::uint32_t zeros = 0x80808080, ones = 0xC0C0C0C0;

}  // namespace

Reg SpuSelector::extend(Reg x, DType dtype) {
  switch (dtype) {
    case DType::int8: return make(spu::xshw, make(spu::xsbh, x));
    case DType::int16: return make(spu::xshw, x);
    case DType::uint8: return make(spu::andi, x, 0xFF);
    case DType::uint16: return make(spu::and_, x, constant(DType::int32, 0xFFFF));
    default: return x;
  }
}

Reg SpuSelector::add64(Reg x, Reg y) {
  const Reg sum = shuffle(make(spu::cg, x, y), {0x04050607, zeros, 0x0C0D0E0F, zeros});
  emit(spu::addx(sum, x, y));
  return sum;
}

Reg SpuSelector::shift_left64(Reg x, int count) {
  if (count >= 8) x = make(spu::shlqbyi, x, count / 8);
  if (count % 8 != 0) x = make(spu::shlqbii, x, count % 8);
  const std::uint64_t kept = ~std::uint64_t{0} << count;
  return make(spu::and_, x, constant(DType::uint64, static_cast<std::int64_t>(kept)));
}

/// Sums the products of x with each halfword of y.
Reg SpuSelector::multiply64(Reg x, Reg y) {
  std::optional<Reg> total;
  const auto accumulate = [&](Reg product, int shift) {
    const Reg term = shift == 0 ? product : shift_left64(product, shift);
    total = total ? add64(*total, term) : term;
  };
  for (int k = 0; k < 4; ++k) {
    const std::uint32_t left = 0x06070607 - 0x02020202 * k;
    const Reg half = shuffle(y, {left, left, left + 0x08080808, left + 0x08080808});
    accumulate(make(spu::mpyu, x, half), 16 * k);
    if (k < 3) accumulate(make(spu::mpyhhu, x, half), 16 * k + 16);
  }
  return total.value();
}

Reg SpuSelector::greater64(Reg x, Reg y, bool with_sign) {
  const Reg above = make(spu::clgt, x, y);
  const Reg high = with_sign ? make(spu::cgt, x, y) : above;
  const Reg low = make(spu::shlqbyi, above, 4);
  return make(spu::selb, high, low, make(spu::ceq, x, y));
}

Reg SpuSelector::compute_doublewords(const Value& value) {
  const Reg x = reg(value.args[0]);
  const auto count = static_cast<int>(value.number);
  if (value.op == Op::shl) return shift_left64(x, count);
  if (value.op == Op::shr) {
    const Reg bytes = make(spu::rotqmbyi, x, -(count / 8));
    return count % 8 == 0 ? bytes : make(spu::rotqmbii, bytes, -(count % 8));
  }
  const Reg y = reg(value.args[1]);
  switch (value.op) {
    case Op::add: return add64(x, y);
    case Op::sub: {
      const Reg difference = shuffle(make(spu::bg, y, x), {0x04050607, ones, 0x0C0D0E0F, ones});
      emit(spu::sfx(difference, y, x));
      return difference;
    }
    case Op::mul: return multiply64(x, y);
    case Op::less: return greater64(y, x, is_signed(tree[value.args[0]].type.dtype));
    default: unsupported(value);
  }
}

Reg SpuSelector::compute_words(const Value& value) {
  const auto [a, b, unused] = value.args;
  const DType dtype = tree[a].type.dtype;
  if (value.op == Op::less) {
    if (const auto bound = immediate(a, 0, 511))
      return make(is_signed(dtype) ? spu::cgti : spu::clgti, reg(b), *bound);
  }
  const Reg x = reg(a);
  if (value.op == Op::shl) return extend(make(spu::shli, x, value.number), dtype);
  if (value.op == Op::shr)
    return make(spu::rotmi, extend(x, integer_dtype(size_of(dtype), false)), -value.number);
  const auto small = immediate(b, -511, 511);
  switch (value.op) {
    case Op::add: return extend(small ? make(spu::ai, x, *small) : make(spu::a, x, reg(b)), dtype);
    case Op::sub:
      return extend(small ? make(spu::ai, x, -*small) : make(spu::sf, reg(b), x), dtype);
    case Op::less: return make(is_signed(dtype) ? spu::cgt : spu::clgt, reg(b), x);
    case Op::mul: {
      const Reg y = reg(b);
      const Reg low = make(spu::mpyu, x, y);
      if (size_of(dtype) < 4) return extend(low, dtype);
      const Reg cross = make(spu::a, low, make(spu::mpyh, x, y));
      return make(spu::a, cross, make(spu::mpyh, y, x));
    }
    default: unsupported(value);
  }
}

/// Vectors of halfwords and bytes. Bytes are done as the two halves of halfwords.
Reg SpuSelector::compute_narrow_lanes(const Value& value) {
  const Reg x = reg(value.args[0]);
  const Reg y = reg(value.args[1]);
  const bool bytes = size_of(tree[value.args[0]].type.dtype) == 1;
  if (value.op == Op::less) return make(bytes ? spu::cgtb : spu::cgth, y, x);
  const auto halfwords = [&](Reg p, Reg q) {
    if (value.op == Op::add) return make(spu::ah, p, q);
    if (value.op == Op::sub) return make(spu::sfh, q, p);
    if (value.op != Op::mul) unsupported(value);
    const Reg high = make(spu::shli, make(spu::mpyhhu, p, q), 16);
    const Reg low = make(spu::mpyu, p, q);
    return make(spu::selb, high, low, constant_words(repeated(0xFFFF)));
  };
  const Reg low = halfwords(x, y);
  if (!bytes) return low;
  const Reg high_bytes = constant_words(repeated(0xFF00FF00));
  const Reg left = make(spu::and_, x, high_bytes);
  const Reg right = value.op == Op::mul ? make(spu::rothmi, y, -8) : make(spu::and_, y, high_bytes);
  return make(spu::selb, low, halfwords(left, right), high_bytes);
}

Reg SpuSelector::compute_float(const Value& value) {
  if (value.type.dtype != DType::float32) unsupported(value);
  const Reg x = reg(value.args[0]);
  if (value.op == Op::neg) return make(spu::xor_, x, constant_words(repeated(0x80000000)));
  const Reg y = reg(value.args[1]);
  switch (value.op) {
    case Op::add: return make(spu::fa, x, y);
    case Op::sub: return make(spu::fs, x, y);
    case Op::mul: return make(spu::fm, x, y);
    case Op::fma: return make(spu::fma, x, y, reg(value.args[2]));
    default: unsupported(value);
  }
}

Reg SpuSelector::convert(const Value& value) {
  const DType from = tree[value.args[0]].type.dtype;
  const DType to = value.type.dtype;
  if (is_float(from) || is_float(to)) unsupported(value);
  const Reg x = reg(value.args[0]);
  const bool wide = size_of(from) == 8;
  if (!value.type.is_vector() && wide != (size_of(to) == 8)) {
    if (wide) return extend(make(spu::shlqbyi, x, 4), to);
    const Reg low = make(spu::rotqmbyi, x, -4);
    return is_signed(from) ? make(spu::xswd, low) : low;
  }
  const Reg result = fresh(isa::Kind::spu);
  copy(result, value.type.is_vector() ? x : extend(x, to));
  return result;
}

Reg SpuSelector::compute(const Value& value) {
  const auto [a, b, c] = value.args;
  if (value.op == Op::read_channel) return make(spu::rdch, value.number);
  if (value.op == Op::load) return load(value);
  if (value.op == Op::convert) return convert(value);
  const Type operand = tree[a].type;
  const int size = size_of(operand.dtype);
  if (value.op == Op::splat) {
    if (size == 8) return shuffle(reg(a), {0x00010203, 0x04050607, 0x00010203, 0x04050607});
    return shuffle(reg(a), repeated(size == 1 ? 0x03030303 : size == 2 ? 0x02030203 : 0x00010203));
  }
  if (value.op == Op::select) {
    const bool spread = !operand.is_vector() && size_of(value.type.dtype) == 8;
    const Reg mask = spread ? shuffle(reg(a), repeated(0x00010203)) : reg(a);
    const Reg chosen = reg(b);
    return make(spu::selb, reg(c), chosen, mask);
  }
  if (value.op >= Op::and_ && value.op <= Op::xor_) {
    const auto pick = [&](auto both, auto either, auto differing) {
      return value.op == Op::and_ ? both : value.op == Op::or_ ? either : differing;
    };
    const Reg x = reg(a);
    const auto small = size == 4 ? immediate(b, -512, 511) : std::nullopt;
    return small ? make(pick(spu::andi, spu::ori, spu::xori), x, *small)
                 : make(pick(spu::and_, spu::or_, spu::xor_), x, reg(b));
  }
  if (is_float(operand.dtype)) return compute_float(value);
  if (size == 8) return compute_doublewords(value);
  return size < 4 && operand.is_vector() ? compute_narrow_lanes(value) : compute_words(value);
}

}  // namespace synth::codegen

// The SPU's arithmetic. Scalars and vectors of one width use the same instructions.
#include <algorithm>

#include "codegen/spu_selector.hpp"

namespace synth::codegen {
namespace {

constexpr std::array<std::uint32_t, 4> repeated(std::uint32_t word) {
  return {word, word, word, word};
}

/// The bytes that instructions work on, for each lane or for a scalar.
int slot_size(Type type) {
  return type.is_vector() ? size_of(type.dtype) : std::max(size_of(type.dtype), 4);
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
  if (value.op == Op::shl_by) return shift_left64(x, count);
  if (value.op == Op::shr_by) {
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
    default: unexpected(value);
  }
}

Reg SpuSelector::compare(const Value& value) {
  const auto [a, b, unused] = value.args;
  const Type operand = tree[a].type;
  const bool with_sign = is_signed(operand.dtype);
  const int size = slot_size(operand);
  // The immediate forms have the constant on the right of == and >.
  const auto [left, right] = value.op == Op::equal ? std::pair(a, b) : std::pair(b, a);
  const Reg x = reg(left);
  if (is_float(operand.dtype))
    return make(value.op == Op::equal ? spu::fceq : spu::fcgt, x, reg(right));
  if (size == 8) {
    if (value.op != Op::equal) return greater64(x, reg(right), with_sign);
    const Reg same = make(spu::ceq, x, reg(right));
    return make(spu::and_, same, make(spu::shlqbyi, same, 4));
  }
  const auto pick = [&](auto equal, auto greater, auto above) {
    return value.op == Op::equal ? equal : with_sign ? greater : above;
  };
  if (const auto number = immediate(right, -512, 511)) {
    if (size == 1) return make(pick(spu::ceqbi, spu::cgtbi, spu::clgtbi), x, *number);
    return make(size == 2 ? pick(spu::ceqhi, spu::cgthi, spu::clgthi)
                          : pick(spu::ceqi, spu::cgti, spu::clgti),
                x, *number);
  }
  return make(by_size(size, pick(spu::ceqb, spu::cgtb, spu::clgtb),
                      pick(spu::ceqh, spu::cgth, spu::clgth), pick(spu::ceq, spu::cgt, spu::clgt)),
              x, reg(right));
}

Reg SpuSelector::compute_words(const Value& value) {
  const auto [a, b, unused] = value.args;
  const DType dtype = value.type.dtype;
  if (const auto from = value.op == Op::sub ? signed_immediate(a, -512, 511) : std::nullopt)
    return wrap(make(spu::sfi, reg(b), *from), dtype);
  const Reg x = reg(a);
  switch (value.op) {
    case Op::shl_by: return wrap(make(spu::shli, x, value.number), dtype);
    case Op::shr_by: return make(spu::rotmi, extend_with_zeros(x, dtype), -value.number);
    case Op::sar_by: return make(spu::rotmai, x, -value.number);
    case Op::add: {
      const auto small = signed_immediate(b, -512, 511);
      return wrap(small ? make(spu::ai, x, *small) : make(spu::a, x, reg(b)), dtype);
    }
    case Op::sub: return wrap(make(spu::sf, reg(b), x), dtype);
    case Op::mul: {
      const Reg y = reg(b);
      const Reg low = make(spu::mpyu, x, y);
      if (size_of(dtype) < 4) return wrap(low, dtype);
      const Reg cross = make(spu::a, low, make(spu::mpyh, x, y));
      return immediate(b, 0, 0xFFFF) ? cross : make(spu::a, cross, make(spu::mpyh, y, x));
    }
    default: unexpected(value);
  }
}

/// Vectors of halfwords and bytes. Bytes are done as the two halves of halfwords.
Reg SpuSelector::compute_narrow_lanes(const Value& value) {
  const Reg x = reg(value.args[0]);
  if (value.op == Op::shl_by) return make(spu::shlhi, x, value.number);
  if (value.op == Op::shr_by || value.op == Op::sar_by)
    return make(value.op == Op::shr_by ? spu::rothmi : spu::rotmahi, x, -value.number);
  const bool bytes = size_of(value.type.dtype) == 1;
  if (const auto small =
          value.op == Op::add && !bytes ? signed_immediate(value.args[1], -512, 511) : std::nullopt)
    return make(spu::ahi, x, *small);
  const Reg y = reg(value.args[1]);
  const auto halfwords = [&](Reg p, Reg q) {
    if (value.op == Op::add) return make(spu::ah, p, q);
    if (value.op == Op::sub) return make(spu::sfh, q, p);
    if (value.op != Op::mul) unexpected(value);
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
  const bool single = value.type.dtype == DType::float32;
  const Reg x = reg(value.args[0]);
  const Reg y = reg(value.args[1]);
  switch (value.op) {
    case Op::add: return make(single ? spu::fa : spu::dfa, x, y);
    case Op::sub: return make(single ? spu::fs : spu::dfs, x, y);
    case Op::mul: return make(single ? spu::fm : spu::dfm, x, y);
    case Op::fma: {
      if (single) return make(spu::fma, x, y, reg(value.args[2]));
      const Reg sum = copy_of(reg(value.args[2]));
      emit(spu::dfma(sum, x, y));
      return sum;
    }
    default: unexpected(value);
  }
}

Reg SpuSelector::convert(const Value& value) {
  const DType from = tree[value.args[0]].type.dtype;
  const DType to = value.type.dtype;
  const Reg x = reg(value.args[0]);
  if (value.type.is_vector()) return x;
  const bool wide = size_of(from) == 8;
  if (wide == (size_of(to) == 8)) return convert_integer(x, from, to);
  if (wide) return wrap(make(spu::shlqbyi, x, 4), to);
  const Reg low = make(spu::rotqmbyi, x, -4);
  return is_signed(from) ? make(spu::xswd, low) : low;
}

Reg SpuSelector::compute_bits(const Value& value) {
  const auto [a, b, unused] = value.args;
  const Reg x = reg(a);
  const int size = slot_size(value.type);
  auto small =
      size == size_of(value.type.dtype) ? signed_immediate(b, -512, 511) : immediate(b, -512, 511);
  if (small && value.type.dtype == DType::boolean) small = -*small;
  if (!small || (size == 8 && *small != -1))
    return make(by_logic(value.op, spu::and_, spu::or_, spu::xor_), x, reg(b));
  if (size == 1) return make(by_logic(value.op, spu::andbi, spu::orbi, spu::xorbi), x, *small);
  return make(size == 2 ? by_logic(value.op, spu::andhi, spu::orhi, spu::xorhi)
                        : by_logic(value.op, spu::andi, spu::ori, spu::xori),
              x, *small);
}

Reg SpuSelector::move_lanes(const Value& value) {
  const auto [a, b, c] = value.args;
  const int size = size_of(value.type.dtype);
  const Reg x = reg(a);
  if (value.op == Op::splat) {
    if (size == 8) return shuffle(x, {0x00010203, 0x04050607, 0x00010203, 0x04050607});
    return shuffle(x, repeated(by_size(size, 0x03030303, 0x02030203, 0x00010203)));
  }
  if (value.op == Op::extract) {
    const std::int64_t distance = (value.number * size + std::min(size - 4, 0)) & 15;
    return wrap(distance == 0 ? x : make(spu::rotqbyi, x, distance), value.type.dtype);
  }
  const Reg y = reg(b);
  if (value.op == Op::permute) return make(spu::shufb, x, y, reg(c));
  const Reg mask = !value.type.is_vector() && size == 8 ? make(spu::fsm, x) : x;
  return make(spu::selb, reg(c), y, mask);
}

Reg SpuSelector::compute(const Value& value) {
  switch (value.op) {
    case Op::read_channel: return make(spu::rdch, value.number);
    case Op::channel_count: return make(spu::rchcnt, value.number);
    case Op::load: return load(value);
    case Op::native: return compute_native(value);
    case Op::convert:
    case Op::view: return convert(value);
    case Op::splat:
    case Op::extract:
    case Op::permute:
    case Op::select: return move_lanes(value);
    case Op::less:
    case Op::equal: return compare(value);
    case Op::and_:
    case Op::or_:
    case Op::xor_: return compute_bits(value);
    default: break;
  }
  const int size = size_of(value.type.dtype);
  if (is_float(value.type.dtype)) return compute_float(value);
  if (size == 8) return compute_doublewords(value);
  return size < 4 && value.type.is_vector() ? compute_narrow_lanes(value) : compute_words(value);
}

}  // namespace synth::codegen

// Expands the vector primitives that x86 lacks. What has no expansion calls the portable code.
#include "jit/values.hpp"
#include "jit/x86/features.hpp"
#include "jit/x86/passes.hpp"

namespace synth::jit::x86 {
namespace {

namespace p = prim;

V128 run_portably(machine::State& /*state*/, int variant, V128 a, V128 b, V128 c) {
  return p::evaluate(static_cast<Op>(variant >> 8), static_cast<Lane>(variant & 0xFF), a, b, c);
}

class Legalizer {
 public:
  explicit Legalizer(Function& function) : f_(function), b_(function) {}

  /// An expanded instruction stays behind its expansion, as a copy of the result.
  std::vector<Ref> rewrite(std::vector<Ref> list) {
    if (std::ranges::all_of(
            list, [&](Ref ref) { return f_[ref].form != Form::repair && supported(f_[ref]); }))
      return list;
    const int rewritten = static_cast<int>(f_.cold.size());
    f_.cold.emplace_back();
    for (const Ref ref : list) {
      const Instr instr = f_[ref];
      if (instr.form == Form::repair) {
        auto cold = rewrite(std::move(f_.cold[instr.number]));
        f_.cold[instr.number] = std::move(cold);
      } else if (!supported(instr)) {
        b_.enter_cold(rewritten);
        const Ref result = instr.form == Form::resize ? cut(instr)
                                                      : expand(instr.op, instr.lane, instr.args[0],
                                                               instr.args[1], instr.args[2]);
        f_.instrs[ref] = {.form = Form::copy,
                          .vector = true,
                          .args = {result, none, none},
                          .block = instr.block,
                          .size = instr.size};
      }
      f_.cold[rewritten].push_back(ref);
    }
    return std::move(f_.cold[rewritten]);
  }

 private:
  [[nodiscard]] bool supported(const Instr& instr) const {
    if (instr.form == Form::resize)
      return f_.vector_size == 64 || p::is_float(instr.lane) ||
             instr.number > p::size_of(instr.lane);
    if (instr.form != Form::primitive || !instr.vector || instr.op == Op::splat) return true;
    if (p::is_float(instr.lane)) return instr.op != Op::widen && instr.op != Op::narrow;
    if (instr.op == Op::and_not || lane_instruction(instr.op, instr.lane) != 0) return true;
    if (instr.op == Op::select) return has_avx512() || may_blend(instr);
    if (p::is_comparison(instr.op)) return f_.vector_size == 64;
    return shift_instruction(instr.op, instr.lane) != 0 &&
           uniform_count(f_[instr.args[1]], instr.lane);
  }

  /// Zeros or ones on one side make a single bitwise operation.
  [[nodiscard]] bool may_blend(const Instr& select) const {
    const auto is_trivial = [&](Ref ref) {
      return b_.is_constant(ref) && has_whole_bytes(f_, ref);
    };
    return has_whole_bytes(f_, select.args[0]) && std::ranges::none_of(select.args, is_trivial);
  }

  Ref emit(Op op, Lane lane, Ref a, Ref b = none) {
    if (supported({Form::primitive, op, lane, true, {a, b, none}}))
      return b_.primitive(op, lane, a, b);
    return expand(op, lane, a, b, none);
  }
  Ref bits(Op op, Ref a, Ref b) { return b_.primitive(op, Lane::u64, a, b); }
  Ref invert(Ref a) { return bits(Op::xor_, a, b_.constant(~V128{})); }
  Ref select(Ref mask, Ref a, Ref b) {
    return bits(Op::or_, bits(Op::and_, a, mask), bits(Op::and_not, b, mask));
  }
  Ref all(Lane lane, u64 value) {
    return b_.constant(p::evaluate_scalar(Op::splat, lane, value, 0, 0));
  }

  Ref call(Op op, Lane lane, Ref a, Ref b = none, Ref c = none) {
    return b_.append({.form = Form::call,
                      .vector = true,
                      .args = {a, b == none ? a : b, c == none ? a : c},
                      .number = static_cast<int>(op) << 8 | static_cast<int>(lane),
                      .helper = run_portably});
  }

  /// The same operation on lanes of the other signedness, with the operands' top bits flipped.
  Ref biased(Op op, Lane lane, Ref a, Ref b) {
    const Ref top = top_bits(lane);
    return emit(op, p::integer_lane(p::size_of(lane), !p::is_signed(lane)), bits(Op::xor_, a, top),
                bits(Op::xor_, b, top));
  }
  Ref top_bits(Lane lane) { return all(lane, u64{1} << (8 * p::size_of(lane) - 1)); }

  /// Shifts the two halves of lanes twice as wide, one at a time.
  Ref shift_in_halves(Op op, Lane lane, Ref a, Ref count) {
    const int width = 8 * p::size_of(lane);
    const Lane wide = p::integer_lane(width / 4, p::is_signed(lane));
    const Lane plain = p::integer_lane(width / 4, false);
    const Ref half = all(wide, width);
    const Ref low_mask = all(wide, (u64{1} << width) - 1);
    const Ref high =
        emit(op, wide, bits(Op::and_not, a, low_mask), emit(Op::shr, plain, count, half));
    const Ref low = emit(op, wide, emit(Op::shl, plain, a, half), bits(Op::and_, count, low_mask));
    return bits(Op::or_, bits(Op::and_not, high, low_mask), emit(Op::shr, plain, low, half));
  }

  /// Doublewords to the right. Inverting the negative ones makes zeros the right fill.
  Ref shift_with_sign(Ref a, Ref count) {
    const Ref negative = emit(Op::gt, Lane::s64, b_.constant(V128{}), a);
    return bits(Op::xor_, emit(Op::shr, Lane::u64, bits(Op::xor_, a, negative), count), negative);
  }

  Ref saturate_words(Op op, Lane lane, Ref a, Ref b) {
    const bool adding = op == Op::add_saturated;
    if (!p::is_signed(lane)) {
      return adding ? emit(Op::add, lane, emit(Op::min, lane, a, invert(b)), b)
                    : emit(Op::sub, lane, emit(Op::max, lane, a, b), b);
    }
    const Ref result = emit(adding ? Op::add : Op::sub, lane, a, b);
    const auto sign = [&](Ref x) { return emit(Op::shr, lane, x, all(lane, 31)); };
    const Ref overflow =
        bits(adding ? Op::and_not : Op::and_, bits(Op::xor_, a, result), bits(Op::xor_, a, b));
    return select(sign(overflow), bits(Op::xor_, sign(a), invert(top_bits(lane))), result);
  }

  /// Gathers the low bytes of each lane, from each part.
  Ref cut(const Instr& resize) {
    const int from = p::size_of(resize.lane);
    const int kept = 16 / from * resize.number;
    Vec result;
    for (int part = 0; part < f_[resize.args[0]].size / 16; ++part) {
      V128::Lanes<u8> control;
      control.fill(0x80);
      for (int i = 0; i < kept; ++i)
        control[part * kept + i] = i / resize.number * from + i % resize.number;
      const Vec source(b_, b_.rearrange(Form::part, 16, resize.args[0], none, part));
      result = result | p::shuffle(source, V128::from(control));
    }
    return result.in(b_);
  }

  Ref multiply_bytes(const Vec& a, const Vec& b) {
    const V128 low = p::all<u16>(0xFF);
    const Vec high = p::mul<u16>(p::shr<u16>(a, p::all<u16>(8)), b & ~low);
    return ((p::mul<u16>(a, b) & low) | high).in(b_);
  }

  Ref multiply_doublewords(const Vec& a, const Vec& b) {
    const auto times = [&](const Vec& x, const Vec& y) {
      const u8 size = std::max(f_[a.in(b_)].size, f_[b.in(b_)].size);
      return Vec(b_, b_.append({.form = Form::word_product,
                                .vector = true,
                                .args = {x.in(b_), y.in(b_), none},
                                .size = size}));
    };
    const V128 half = p::all<u64>(32);
    const Vec cross = p::add<u64>(times(p::shr<u64>(a, half), b), times(a, p::shr<u64>(b, half)));
    return p::add<u64>(times(a, b), p::shl<u64>(cross, half)).in(b_);
  }

  Ref narrow(Ref source) {
    const Vec x(b_, source);
    const Vec single = (p::shr<u64>(x, p::all<u64>(32)) & p::all<u64>(0xC0000000)) |
                       (p::shr<u64>(x, p::all<u64>(29)) & p::all<u64>(0x3FFFFFFF));
    const Vec packed = p::shuffle(single, V128::of(0x03020100, 0x0B0A0908, 0x03020100, 0x0B0A0908));
    const Vec size = x & p::all<u64>(~u64{0} >> 1);
    const Vec tiny =
        p::and_not(p::gt<s64>(p::all<u64>(u64{897} << 52), size), p::eq<u64>(size, V128{}));
    return b_.repair(packed.in(b_), tiny.in(b_),
                     [&] { return call(Op::narrow, Lane::f32, source); });
  }

  Ref expand(Op op, Lane lane, Ref a, Ref b, Ref c) {
    const int size = p::size_of(lane);
    const Lane plain = p::integer_lane(size, false);
    switch (op) {
      case Op::widen: {
        const Vec x = p::to_double(Vec(b_, a));
        return b_.repair(x.in(b_), p::ne<f64>(x, x).in(b_), [&] { return call(op, lane, a); });
      }
      case Op::narrow: return narrow(a);
      case Op::select: return select(a, b, c);
      case Op::ne: return invert(emit(Op::eq, lane, a, b));
      case Op::gt: return biased(op, lane, a, b);
      case Op::ge: return invert(emit(Op::gt, lane, b, a));
      case Op::rotl: {
        const Ref count = bits(Op::and_, b, all(lane, 8 * size - 1));
        const Ref rest = emit(Op::sub, plain, all(lane, 8 * static_cast<u64>(size)), count);
        return bits(Op::or_, emit(Op::shl, plain, a, count), emit(Op::shr, plain, a, rest));
      }
      case Op::mul:
        return size == 1 ? multiply_bytes({b_, a}, {b_, b})
                         : multiply_doublewords({b_, a}, {b_, b});
      case Op::min:
      case Op::max:
        return select(op == Op::max ? emit(Op::gt, lane, a, b) : emit(Op::gt, lane, b, a), a, b);
      case Op::shl:
      case Op::shr:
        if (const auto count = lane == Lane::u8 ? uniform_count(f_[b], lane) : std::nullopt) {
          const u64 kept = *count > 7 ? 0 : op == Op::shl ? 0xFF << *count : 0xFF >> *count;
          return bits(Op::and_, emit(op, Lane::u16, a, all(Lane::u16, *count)), all(lane, kept));
        }
        if (size < 4) return shift_in_halves(op, lane, a, b);
        return shift_with_sign(a, b);
      case Op::average:
        if (size < 4) return bits(Op::xor_, biased(op, lane, a, b), top_bits(lane));
        return emit(Op::sub, lane, bits(Op::or_, a, b),
                    emit(Op::shr, lane, bits(Op::xor_, a, b), all(lane, 1)));
      case Op::add_saturated:
      case Op::sub_saturated:
        if (size == 4) return saturate_words(op, lane, a, b);
        break;
      default: break;
    }
    return call(op, lane, a, b, c);
  }

  Function& f_;
  Builder b_;
};

}  // namespace

void legalize(Function& function) {
  Legalizer legalizer(function);
  const auto rewrite = [&](std::vector<Ref>& list) { list = legalizer.rewrite(std::move(list)); };
  for (Block& block : function.blocks) {
    for (std::vector<Ref>* list : {&block.code, &block.taken.code, &block.next.code})
      rewrite(*list);
  }
  for (Edge& exit : function.exits) rewrite(exit.code);
}

}  // namespace synth::jit::x86

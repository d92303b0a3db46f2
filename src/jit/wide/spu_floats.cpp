// The SPU's singles in a widened loop, which runs with the host rounding towards zero.
#include "jit/wide/floats.hpp"

namespace synth::jit::wide {
namespace {

namespace p = prim;
using p::all;
using semantics::SpuFloatOp;

using namespace semantics::spu_status;

}  // namespace

/// A denormal counts as zero, and raises the flag that says so.
Vec Floats::flushed(const Vec& x) {
  if (is_known(x) || normal_or_zero_.contains(x.in(b_))) return x;
  const Vec size = magnitude<f32>(x);
  const Vec is_normal = p::gt<s32>(size, all<u32>(0x7FFFFF));
  const Vec is_news = p::eq<u32>(status(size_of(x)) & all<u32>(differs_from_ieee), V128{});
  refuse(p::and_not(size, is_normal) & is_news);
  return x & is_normal;
}

Vec Floats::spu(SpuFloatOp op, const Operands& operands, bool propagates) {
  if (care_ == 1) return normal_spu(op, operands);
  if (care_ == 2) return exact_spu(op, operands);
  const Vec result = host_result(op, operands[0], operands[1], operands[2]);
  // A product of ordinary numbers is never tiny, and if it is huge then so is a sum with it, or
  // else that is zero.
  for (int i = 0; i < 3; ++i) {
    const bool is_term = op <= SpuFloatOp::sub || (i == 2 && op >= SpuFloatOp::madd);
    if (!is_term || !products_.contains(operands[i].in(b_))) require_ordinary<f32>(operands[i]);
  }
  if (propagates && op == SpuFloatOp::mul) {
    products_.insert(result.in(b_));
  } else {
    require_ordinary<f32>(result);
  }
  return result;
}

/// Takes all that the host's normal numbers and zero can hold.
Vec Floats::normal_spu(SpuFloatOp op, const Operands& operands) {
  const Vec a = flushed(operands[0]);
  const Vec b = flushed(operands[1]);
  const Vec c = op == SpuFloatOp::mul ? Vec() : flushed(operands[2]);
  // No operand is -0, so only these two could make one. Adding +0 turns it into that.
  Vec result = host_result(op == SpuFloatOp::mul ? SpuFloatOp::madd : op, a, b, c);
  if (op == SpuFloatOp::msub) result = p::add<f32>(result, V128{});
  const Vec size = magnitude<f32>(result);
  note_greatest(greatest_, b_, size);
  normal_or_zero_.insert(result.in(b_));

  // What cancels against an ordinary number is a multiple of far more than the least normal one.
  const bool is_sum = op <= SpuFloatOp::sub;
  if (is_sum ? is_known(a) || is_known(b)
             : is_known(c) || (op == SpuFloatOp::mul && is_known(a) && is_known(b)))
    return result;
  Vec is_exact = is_sum ? is_zero<u32>(size) : is_zero<u32>(p::min<u32>(a, b));
  if (op > SpuFloatOp::mul) is_exact = is_exact | p::gt<s32>(magnitude<f32>(c), all<f32>(0x1p-64));
  refuse(p::and_not(p::gt<s32>(all<f32>(std::numeric_limits<f32>::min()), size), is_exact));
  return result;
}

/// In doubles, which hold every product exactly and the whole range of the SPU's singles.
Vec Floats::exact_spu(SpuFloatOp op, Operands operands) {
  constexpr u32 rebias = 896 << 20;
  const V128 odd_words = V128::of(0, ~0U, 0, ~0U);
  const V128 half = all<u64>(32);
  // From the words of the even and of the odd lanes to the low and the high ones, and back.
  const auto transpose = [&](const Vec& x, const Vec& y) {
    return std::pair(p::select(odd_words, p::shl<u64>(y, half), x),
                     p::select(odd_words, y, p::shr<u64>(x, half)));
  };
  Vec unusual;
  Operands odd;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Vec x = operands[i];
    const Vec size = magnitude<f32>(x);
    const Vec is_normal = p::gt<s32>(size, all<u32>(0x7FFFFF));
    unusual = unusual | p::gt<s32>(size, all<u32>(0x7F7FFFFF)) |
              p::and_not(p::gt<s32>(size, V128{}), is_normal);
    const Vec high =
        p::add<u32>(p::shr<u32>(size, all<u32>(3)), all<u32>(rebias)) | (x & signs<f32>());
    std::tie(operands[i], odd[i]) =
        transpose(p::shl<u32>(x, all<u32>(29)) & is_normal, high & is_normal);
  }
  const auto [low, high] = transpose(host_result<f64>(op, operands[0], operands[1], operands[2]),
                                     host_result<f64>(op, odd[0], odd[1], odd[2]));
  const Vec size = magnitude<f32>(high);
  const auto reaches = [&](u32 exponent) {
    return p::gt<s32>(size, all<u32>(rebias + (exponent << 20) - 1));
  };
  const Vec vanishes = p::and_not(p::gt<s32>(size, V128{}), reaches(1));
  const Vec flags = ((unusual | vanishes | reaches(255)) & all<u32>(differs_from_ieee)) |
                    (vanishes & all<u32>(underflow)) | (reaches(256) & all<u32>(overflow));
  refuse(p::gt<s32>(p::and_not(flags, status(size_of(flags))), V128{}));
  const Vec single = p::shl<u32>(p::sub<u32>(size, all<u32>(rebias)), all<u32>(3)) |
                     p::shr<u32>(low, all<u32>(29));
  return (((single | reaches(256)) & ~signs<f32>()) | (high & signs<f32>())) & reaches(1);
}

}  // namespace synth::jit::wide

// Operations that a processor lacks, written in terms of those it has.
#include "transform/passes.hpp"
#include "transform/rewriter.hpp"

namespace synth::transform {
namespace {

class Synthesizer : public Rewriter {
  using Rewriter::Rewriter;

  /// Shifts the dividend into the remainder one bit at a time. The divisor's top bit is clear.
  Node divide_unsigned(Node dividend, Node divisor) {
    const int width = 8 * size_of(dividend.type().dtype);
    const Cell quotient(b, dividend);
    const Cell remainder(b, dividend.like(0));
    const Cell bits(b, {b, b.constant(Scalar::of(width))});
    repeat(b, bits, 1, [&] {
      const Node partial = (*remainder << 1) | (*quotient >> (width - 1));
      const Node short_of = partial < divisor;
      remainder.set(short_of.select(partial, partial - divisor));
      quotient.set((*quotient << 1) | short_of.select(partial.like(0), partial.like(1)));
    });
    return *quotient;
  }

  /// The PPE converts only int64 to float64.
  Node integer_to_float(Node x, DType dtype) {
    const DType from = x.type().dtype;
    Node wide = x.as(DType::int64);
    if (from == DType::uint64) {
      // Halving keeps the lost bit as a sticky one, so there is still only one rounding.
      const Node half = integer_to_float(((x >> 1) | (x & 1)).as(DType::int64), dtype);
      return (wide < wide.like(0)).select(half + half, integer_to_float(wide, dtype));
    }
    if (from == DType::int64 && dtype == DType::float32) {
      // Likewise for the bits that a float64 would round away first.
      const Node sticky = (wide | ((wide & 0x7FF) + 0x7FF)) & ~0x7FF;
      const Node biased = (wide + (std::int64_t{1} << 53)).as(DType::uint64);
      wide = (biased < biased.like(std::int64_t{1} << 54)).select(wide, sticky);
    }
    return wide.as(DType::float64).as(dtype);
  }

  ValueId define(const Value& value) override {
    if (!is_pure(value.op)) return Rewriter::define(value);
    const Node x = (*this)[value.args[0]];
    const DType dtype = value.type.dtype;
    if (value.op == Op::neg && is_integer(dtype)) return (x.like(0) - x).id();
    if (value.op == Op::div && source.isa == Isa::spu && is_integer(dtype))
      return divide_unsigned(x, (*this)[value.args[1]]).id();
    if (value.op == Op::convert && source.isa == Isa::ppc && !value.type.is_vector() &&
        is_float(dtype) && is_integer(x.type().dtype)) {
      return integer_to_float(x, dtype).id();
    }
    return Rewriter::define(value);
  }
};

}  // namespace

Tree synthesize_operations(const Tree& tree) { return Synthesizer(tree).run(); }

}  // namespace synth::transform

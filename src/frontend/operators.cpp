#include "synth/kernel/operators.hpp"

#include "frontend/recording.hpp"
#include "kernel/natives.hpp"
#include "kernel/operations.hpp"

namespace synth {
namespace {

using frontend::record;
using kernel::Node;
using kernel::Op;
using kernel::Recorder;

Expr operate(Op op, const auto&... terms) {
  return record(
      [op](Recorder& r, auto... operands) {
        return kernel::operate(r, op, std::array{operands.id()...});
      },
      terms...);
}

Expr on_float(Op op, const Term& x) {
  return record(
      [op](Recorder& r, Node value) {
        return kernel::operate(r, op, std::array{kernel::to_float(r, value.id(), false)});
      },
      x);
}

Expr compare(Op op, bool reversed, const Term& a, const Term& b) {
  return record(
      [&](Recorder& r, Node x, Node y) {
        return kernel::compare(r, op, (reversed ? y : x).id(), (reversed ? x : y).id());
      },
      a, b);
}

Expr reduce(Op op, const Term& vector) {
  return record([op](Recorder& r, Node x) { return kernel::reduce(r, op, x); }, vector);
}

}  // namespace

Expr operator+(const Term& a, const Term& b) { return operate(Op::add, a, b); }
Expr operator-(const Term& a, const Term& b) { return operate(Op::sub, a, b); }
Expr operator*(const Term& a, const Term& b) { return operate(Op::mul, a, b); }
Expr operator/(const Term& a, const Term& b) { return operate(Op::div, a, b); }
Expr operator%(const Term& a, const Term& b) { return operate(Op::rem, a, b); }
Expr operator&(const Term& a, const Term& b) { return operate(Op::and_, a, b); }
Expr operator|(const Term& a, const Term& b) { return operate(Op::or_, a, b); }
Expr operator^(const Term& a, const Term& b) { return operate(Op::xor_, a, b); }
Expr operator<<(const Term& a, const Term& b) { return operate(Op::shl, a, b); }
Expr operator>>(const Term& a, const Term& b) { return operate(Op::shr, a, b); }
Expr operator-(const Term& a) { return operate(Op::neg, a); }
Expr operator!(const Term& a) {
  return record([](Recorder& /*r*/, Node x) { return ~kernel::truth(x); }, a);
}
Expr operator~(const Term& a) {
  const Type type = a.staged != nullptr ? a.staged->type() : Type{};
  Scalar ones = Scalar::of(-1).cast(type.dtype);
  ones.weak = type.weak;
  return a ^ Term(ones, a.where);
}

Expr operator<(const Term& a, const Term& b) { return compare(Op::less, false, a, b); }
Expr operator<=(const Term& a, const Term& b) { return compare(Op::less_equal, false, a, b); }
Expr operator>(const Term& a, const Term& b) { return compare(Op::less, true, a, b); }
Expr operator>=(const Term& a, const Term& b) { return compare(Op::less_equal, true, a, b); }
Expr operator==(const Term& a, const Term& b) { return compare(Op::equal, false, a, b); }
Expr operator!=(const Term& a, const Term& b) { return !Term(a == b, a.where); }

Expr true_divide(const Term& a, const Term& b) {
  return record(
      [](Recorder& r, Node x, Node y) {
        if (is_float(x.dtype()) || is_float(y.dtype()))
          return kernel::operate(r, Op::div, std::array{x.id(), y.id()});
        return kernel::operate(
            r, Op::div,
            std::array{kernel::to_float(r, x.id(), true), kernel::to_float(r, y.id(), true)});
      },
      a, b);
}
Expr floor_divide(const Term& a, const Term& b) { return operate(Op::floor_div, a, b); }
Expr floor_mod(const Term& a, const Term& b) { return operate(Op::floor_mod, a, b); }

Expr power(const Term& x, const Term& exponent) {
  if (exponent.staged != nullptr)
    throw TypeError(
        x.where.prefix("an exponent must be a literal; write exp(y * log(x)), or a shift"));
  return record([&](Recorder& r, Node base) { return kernel::raise(r, base, exponent.literal); },
                x);
}

Expr vmadd(const Term& x, const Term& y, const Term& z) { return operate(Op::fma, x, y, z); }
Expr vmin(const Term& a, const Term& b) { return operate(Op::min, a, b); }
Expr vmax(const Term& a, const Term& b) { return operate(Op::max, a, b); }
Expr abs(const Term& x) { return operate(Op::abs, x); }
Expr popcount(const Term& x) { return operate(Op::popcount, x); }
Expr sqrt(const Term& x) { return on_float(Op::sqrt, x); }
Expr exp(const Term& x) { return on_float(Op::exp, x); }
Expr log(const Term& x) { return on_float(Op::log, x); }

Expr selb(const Term& mask, const Term& a, const Term& b) {
  return record(
      [](Recorder& r, Node m, Node x, Node y) { return kernel::choose(r, m.id(), x.id(), y.id()); },
      mask, a, b);
}

Expr reduce_add(const Term& vector) { return reduce(Op::add, vector); }
Expr reduce_min(const Term& vector) { return reduce(Op::min, vector); }
Expr reduce_max(const Term& vector) { return reduce(Op::max, vector); }
Expr reduce_any(const Term& vector) { return reduce(Op::or_, vector); }
Expr reduce_all(const Term& vector) { return reduce(Op::and_, vector); }

Expr with_lane(const Term& vector, const Term& lane, const Term& scalar) {
  return record(
      [](Recorder& r, Node v, Node i, Node x) { return kernel::insert_lane(r, v, i, x.id()); },
      vector, lane, scalar);
}

Expr shuffle(const Term& a, const std::vector<int>& lanes) {
  return record(
      [&](Recorder& r, Node x) { return kernel::shuffle_lanes(r, x.id(), x.id(), lanes, false); },
      a);
}

Expr shuffle(const Term& a, const Term& b, const std::vector<int>& lanes) {
  return record([&](Recorder& r, Node x,
                    Node y) { return kernel::shuffle_lanes(r, x.id(), y.id(), lanes, true); },
                a, b);
}

Expr lookup(const ArrayView& table, const Term& indices) {
  return record([&](Recorder& r, Node x) { return kernel::look_up(r, table, x); }, indices);
}

Expr ex(const isa::Row& row, std::span<const Term> operands, std::optional<DType> dtype) {
  const frontend::Recording call(operands);
  return call.result(kernel::apply_instruction(call.r, row, operands, dtype));
}

}  // namespace synth

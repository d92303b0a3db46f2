#include "synth/kernel/operators.hpp"

#include "kernel/recorder.hpp"
#include "synth/support/error.hpp"

namespace synth {
namespace {

using kernel::Op;

Expr operate(Op op, std::initializer_list<const Term*> terms) {
  for (const Term* term : terms) {
    if (const auto& recorder = term->staged.recorder) {
      return Expr({recorder, recorder->at(term->where).operate(op, terms)});
    }
  }
  throw TypeError(
      (*terms.begin())
          ->where.prefix("at least one operand must be a variable, an element or an expression"));
}

bool is_floating(const Term& term) {
  return is_float(term.staged.recorder ? Expr(term.staged).type().dtype : term.literal.dtype);
}

}  // namespace

Expr operator+(const Term& a, const Term& b) { return operate(Op::add, {&a, &b}); }
Expr operator-(const Term& a, const Term& b) { return operate(Op::sub, {&a, &b}); }
Expr operator*(const Term& a, const Term& b) { return operate(Op::mul, {&a, &b}); }
Expr operator/(const Term& a, const Term& b) { return operate(Op::div, {&a, &b}); }
Expr operator&(const Term& a, const Term& b) { return operate(Op::and_, {&a, &b}); }
Expr operator|(const Term& a, const Term& b) { return operate(Op::or_, {&a, &b}); }
Expr operator^(const Term& a, const Term& b) { return operate(Op::xor_, {&a, &b}); }
Expr operator-(const Term& a) { return operate(Op::neg, {&a}); }
Expr vmadd(const Term& x, const Term& y, const Term& z) { return operate(Op::fma, {&x, &y, &z}); }

Expr operator~(const Term& a) {
  const Type type = a.staged.recorder ? Expr(a.staged).type() : Type{};
  Scalar ones = Scalar::of(-1).cast(type.dtype);
  ones.weak = type.weak;
  return a ^ Term(ones, a.where);
}

Expr true_divide(const Term& a, const Term& b) {
  if (is_floating(a) || is_floating(b)) return a / b;
  const auto as_float = [](const Term& term) -> Term {
    if (!term.staged.recorder)
      return {Scalar::of(term.literal.as<double>(), term.literal.weak), term.where};
    return {term * Term(1.0), term.where};  // weak stays weak
  };
  const Term dividend = as_float(a);
  return dividend / as_float(b);
}

}  // namespace synth

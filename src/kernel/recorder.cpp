#include "kernel/recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "kernel/promotion.hpp"
#include "synth/support/error.hpp"

namespace synth::kernel {
namespace {

isa::Owner next_owner() {
  static std::atomic<isa::Owner> last = 0;
  return ++last;
}

}  // namespace

Recorder::Recorder(Isa isa) : Builder({isa, next_owner()}, false) {}

void Recorder::fail(const std::string& message) const {
  throw SynthesisError(where.prefix(message));
}

void Recorder::check_in_scope(BlockId block, std::string_view what) const {
  if (is_open(block)) return;
  fail(
      fmt::format("this {} was made inside a synthetic loop that has ended; to carry a value out, "
                  "make a variable "
                  "before the loop and assign to it (in Python, with `.v =`)",
                  what));
}

ValueId Recorder::operand(const Term& term) {
  if (!term.staged.recorder) {
    Scalar literal = term.literal;
    if (literal.dtype == DType::boolean) fail("bool values are not supported; use an integer");
    if (literal.weak && (is_float(literal.dtype) || literal.fits(DType::int64))) {
      literal = literal.cast(is_float(literal.dtype) ? DType::float64 : DType::int64);
      literal.weak = true;
    }
    return constant(literal);
  }
  if (term.staged.recorder.get() != this) fail("this value belongs to another stream");
  check_in_scope(tree[term.staged.id].block, "value");
  return term.staged.id;
}

ValueId Recorder::convert(ValueId value, DType dtype) {
  const Type from = type(value);
  if (dtype == DType::boolean) fail("bool values are not supported; use an integer");
  if (from.is_vector() && size_of(from.dtype) != size_of(dtype)) {
    fail(fmt::format("{} cannot become {}: vectors keep their lane width", from.str(),
                     name_of(dtype)));
  }
  return make({Op::convert, {dtype, from.lanes}, {value, none, none}});
}

ValueId Recorder::coerce(ValueId value, Type to) {
  const Type from = type(value);
  if (from == to) return value;
  if (from.is_vector() && from.lanes != to.lanes) {
    fail(fmt::format("{} does not fit {}{}", from.str(), to.str(),
                     to.is_vector() ? "" : "; combine its lanes first, as reduce_add does"));
  }
  if (!can_assign(from, to.dtype)) {
    fail(fmt::format("{} does not fit {}; convert it with astype", from.str(), to.str()));
  }
  if (from.weak && is_constant(value) && !tree[value].scalar().fits(to.dtype)) {
    fail(fmt::format("{} does not fit {}; use a wider type, or astype", tree[value].scalar().str(),
                     name_of(to.dtype)));
  }
  if (to.weak) return make({Op::convert, to, {value, none, none}});
  value = convert(value, to.dtype);
  if (from.lanes == to.lanes) return value;
  return Node(*this, value).splat().id();
}

ValueId Recorder::operate(Op op, std::initializer_list<const Term*> terms) {
  Value value{op, {}};
  std::size_t count = 0;
  for (const Term* term : terms) {
    const ValueId id = value.args[count] = operand(*term);
    value.type = count++ == 0 ? type(id) : promote(value.type, type(id));
  }
  if (value.type.is_vector() && value.type.lanes * size_of(value.type.dtype) != 16) {
    fail(fmt::format(
        "this {} gives {}, which does not fit one register; convert an operand with astype",
        name_of(op), value.type.str()));
  }
  if (op >= Op::and_ && is_float(value.type.dtype)) {
    throw TypeError(
        where.prefix(fmt::format("{} needs integers, not {}", name_of(op), value.type.str())));
  }
  if (op == Op::div && !is_float(value.type.dtype)) fail("integer division is not supported");
  for (std::size_t i = 0; i < count; ++i) value.args[i] = coerce(value.args[i], value.type);
  if (op == Op::fma && !is_float(value.type.dtype)) {
    const auto node = [&](int i) { return Node(*this, value.args[i]); };
    return (node(0) * node(1) + node(2)).id();
  }
  return make(value);
}

void Recorder::assign(VariableId variable, const Term& term) {
  const VariableInfo info = tree.variables[variable];
  check_in_scope(info.block, "variable");
  for (const OpenLoop& open : loops_) {
    if (open.loop.parallel && depth(open.loop.body) > depth(info.block)) {
      fail("a parallel loop cannot assign to a variable made outside it");
    }
  }
  add(Assign{variable, coerce(operand(term), info.type)});
}

void Recorder::ret(const Term& term) {
  if (!loops_.empty()) fail("ret cannot stand inside a synthetic loop");
  ValueId value = operand(term);
  auto& result = tree.signature.result;
  if (result) fail("the kernel has returned already");
  result = {type(value).dtype, type(value).lanes};
  add(Return{value});
}

int Recorder::add_parameter(object::Parameter parameter) {
  auto& parameters = tree.signature.parameters;
  if (parameter.dtype == DType::boolean) fail("bool values are not supported; use an integer");
  if (std::ranges::any_of(parameters,
                          [&](const auto& other) { return other.name == parameter.name; })) {
    fail(fmt::format("there is a parameter named '{}' already", parameter.name));
  }
  parameters.push_back(std::move(parameter));
  return static_cast<int>(parameters.size()) - 1;
}

}  // namespace synth::kernel

#include "synth/kernel/values.hpp"

#include <fmt/core.h>

#include "kernel/recorder.hpp"
#include "object/abi.hpp"

namespace synth {

std::string Type::str() const {
  return is_vector() ? fmt::format("a vector of {} {}", lanes, name_of(dtype))
                     : std::string(name_of(dtype));
}

Type Expr::type() const { return handle_.recorder->type(handle_.id); }

Expr Expr::astype(DType dtype, Where where) const {
  kernel::Recorder& r = handle_.recorder->at(where);
  return Expr({handle_.recorder, r.convert(r.operand(*this), dtype)});
}

Term::Term(const Place& place, Where where) : Term(place.value(where), where) {}

Variable::Variable(const Term& initial, std::optional<DType> dtype, std::optional<int> lanes)
    : handle_{initial.staged.recorder} {
  if (!handle_.recorder)
    throw SynthesisError(initial.where.prefix("a variable needs a stream; write var(c, value)"));
  kernel::Recorder& r = handle_.recorder->at(initial.where);
  const kernel::ValueId value = r.operand(initial);
  handle_.id = r.variable(
      r.coerce(value, {dtype.value_or(r.type(value).dtype), lanes.value_or(r.type(value).lanes)}));
}

Expr Variable::value(Where where) const {
  kernel::Recorder& r = handle_.recorder->at(where);
  r.check_in_scope(r.tree.variables[handle_.id].block, "variable");
  return Expr({handle_.recorder, r.read(handle_.id)});
}

void Variable::assign(const Term& term) const {
  handle_.recorder->at(term.where).assign(handle_.id, term);
}

Type Variable::type() const { return handle_.recorder->tree.variables[handle_.id].type; }

isa::Operand Variable::reg() const {
  const kernel::Tree& tree = handle_.recorder->tree;
  return {object::register_kind(tree.isa, type().dtype, type().lanes), tree.owner, handle_.id};
}

Expr Element::value(Where where) const {
  return Expr({array_.recorder, array_.recorder->at(where).load(array_.id, index_, lanes_)});
}

void Element::assign(const Term& term) const {
  array_.recorder->at(term.where).store(array_.id, index_, lanes_, term);
}

Type Element::type() const { return {array_.recorder->arrays[array_.id].dtype, lanes_}; }

DType Array::dtype() const { return handle_.recorder->arrays[handle_.id].dtype; }

const std::string& Array::name() const { return handle_.recorder->arrays[handle_.id].name; }

Expr Array::size(Where where) const {
  kernel::Recorder& r = handle_.recorder->at(where);
  const kernel::ValueId extent = r.arrays[handle_.id].extent;
  r.check_in_scope(r.tree[extent].block, "buffer");
  return Expr({handle_.recorder, r.weaken(extent)});
}

}  // namespace synth

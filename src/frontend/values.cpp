#include "synth/kernel/values.hpp"

#include "frontend/recording.hpp"
#include "kernel/operations.hpp"
#include "kernel/storage.hpp"
#include "object/abi.hpp"

namespace synth {
namespace {

using frontend::record;
using kernel::Node;
using kernel::Recorder;

kernel::Handle make_variable(const Term& initial, std::optional<DType> dtype,
                             std::optional<int> lanes, std::optional<Pin> pin) {
  if (initial.staged == nullptr)
    throw SynthesisError(initial.where.prefix("a variable needs a stream; write var(c, value)"));
  Recorder& r = initial.staged->handle().recorder->at(initial.where);
  const Node value = r.node(initial);
  if (lanes.value_or(1) != 1) kernel::check_lanes(r, *lanes);
  const kernel::VariableId id = r.variable(
      r.coerce(value.id(), {dtype.value_or(value.dtype()), lanes.value_or(value.lanes())}));
  if (pin) kernel::pin(r, id, pin->reg);
  return {initial.staged->handle().recorder, id};
}

}  // namespace

Expr Staged::astype(DType dtype, Where where) const {
  return record([&](Recorder& /*r*/, Node x) { return x.as(dtype); }, Term(*this, where));
}

Expr Staged::view(DType dtype, Where where) const {
  return record([&](Recorder& r, Node x) { return kernel::reinterpret(r, x, dtype); },
                Term(*this, where));
}

Expr Staged::operator[](const Term& lane) const {
  return record(kernel::extract_lane, Term(*this, lane.where), lane);
}

Type Expr::type() const { return handle().recorder->type(handle().id); }

Variable::Variable(const Term& initial, std::optional<DType> dtype, std::optional<int> lanes,
                   std::optional<Pin> pin)
    : Place(make_variable(initial, dtype, lanes, pin)) {}

Expr Variable::read(Where where) const {
  return Expr({handle().recorder, handle().recorder->at(where).read_variable(handle().id)});
}

void Variable::assign(const Term& term) const {
  Recorder& r = handle().recorder->at(term.where);
  r.assign(handle().id, r.operand(term));
}

Type Variable::type() const { return handle().recorder->tree.variables[handle().id].type; }

isa::Operand Variable::reg() const {
  const Recorder& r = *handle().recorder;
  const auto [dtype, lanes, weak] = type();
  if (lanes * size_of(dtype) > 16)
    throw SynthesisError(
        type().str() +
        " takes several registers; shuffle the part you want into a vector of its own");
  return {object::register_kind(r.tree.isa, dtype, lanes), r.tree.owner, handle().id};
}

void Variable::store(Where where) const {
  kernel::store_variable(handle().recorder->at(where), handle().id);
}

std::vector<Scalar> Variable::stored() const {
  return kernel::stored_lanes(*handle().recorder, handle().id);
}

}  // namespace synth

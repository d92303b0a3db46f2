#include "synth/kernel/arrays.hpp"

#include <fmt/core.h>

#include "frontend/operands.hpp"
#include "kernel/arrays.hpp"
#include "kernel/elements.hpp"
#include "support/plural.hpp"

namespace synth {
namespace {

using kernel::Node;
using kernel::Recorder;

std::size_t checked_axis(Recorder& r, const Array& array, int axis) {
  if (axis < 0 || axis >= array.ndim())
    r.fail(fmt::format("array '{}' has {}, and no axis {}", array.name(),
                       plural(array.ndim(), "dimension"), axis));
  return axis;
}

}  // namespace

Expr Element::read(Where where) const {
  return Expr({handle().recorder,
               kernel::load_element(handle().recorder->at(where), {handle().id, position_}).id()});
}

void Element::assign(const Term& term) const {
  Recorder& r = handle().recorder->at(term.where);
  kernel::store_element(r, {handle().id, position_}, r.operand(term));
}

Type Element::type() const {
  return {handle().recorder->arrays[handle().id].dtype, position_.lanes};
}

DType Array::dtype() const { return handle_.recorder->arrays[handle_.id].dtype; }

std::string Array::name() const { return handle_.recorder->arrays[handle_.id].name; }

int Array::ndim() const {
  return static_cast<int>(handle_.recorder->arrays[handle_.id].axes.size());
}

Expr Array::size(Where where) const {
  Recorder& r = handle_.recorder->at(where);
  return Expr({handle_.recorder, r.weaken(kernel::size_of(r, handle_.id).id())});
}

Expr Array::shape(int axis, Where where) const {
  Recorder& r = handle_.recorder->at(where);
  const std::size_t checked = checked_axis(r, *this, axis);
  return Expr({handle_.recorder, r.weaken(kernel::info_of(r, handle_.id).axes[checked].extent)});
}

Expr Array::address(Where where) const {
  return Expr(
      {handle_.recorder, kernel::expose_address(handle_.recorder->at(where), handle_.id).id()});
}

Array Array::on_spu(const Term& number) const {
  Recorder& r = frontend::on_an_spu(*handle_.recorder, number.where, "a local store");
  const kernel::ArrayInfo info = kernel::info_of(r, handle_.id);
  if (info.in_main_memory || r.arrays[info.root].stream != kernel::none)
    r.fail("array '" + info.name + "' is no local array");
  const Node address = frontend::local_store_of(r, number) + Node(r, info.address).as(DType::int64);
  return Array({handle_.recorder, kernel::add_array_at(r, info, address)});
}

Element Array::at(std::span<const Term> subscripts) const {
  Recorder& r = handle_.recorder->at(subscripts.empty() ? Where() : subscripts[0].where);
  const Node position = kernel::position_of(r, handle_.id, r.operands(subscripts));
  return {handle_, {position.id(), position.lanes()}};
}

Element Array::vector_at(std::span<const Term> subscripts) const {
  Recorder& r = handle_.recorder->at(subscripts.empty() ? Where() : subscripts[0].where);
  const auto [array, position] = kernel::whole_vector(r, handle_.id, r.operands(subscripts));
  return {{handle_.recorder, array}, position};
}

Array Array::take(const Term& index, int axis) const {
  Recorder& r = handle_.recorder->at(index.where);
  if (ndim() == 1) r.fail("array '" + name() + "' has one dimension; subscript it");
  const std::size_t checked = checked_axis(r, *this, axis);
  return Array({handle_.recorder, kernel::fix_axis(r, handle_.id, checked, r.node(index))});
}

Array Array::slice(const Slice& slice, int axis, Where where) const {
  Recorder& r = handle_.recorder->at(where);
  const auto bound = [&](const std::optional<Term>& term) {
    return term ? std::optional(r.node(*term)) : std::nullopt;
  };
  const std::size_t checked = checked_axis(r, *this, axis);
  const std::optional<Node> start = bound(slice.start);
  return Array({handle_.recorder,
                kernel::slice_axis(r, handle_.id, checked, start, bound(slice.stop), slice.step)});
}

}  // namespace synth

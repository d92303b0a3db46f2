// How a stream declares its parameters and arrays.
#include <fmt/core.h>

#include <algorithm>

#include "frontend/operands.hpp"
#include "kernel/arrays.hpp"
#include "kernel/storage.hpp"
#include "object/abi.hpp"

namespace synth {
namespace {

/// A negative length gives no elements.
kernel::Node checked_extent(kernel::Recorder& r, kernel::Node length) {
  if (length.dtype() == DType::uint64) length = length.min(length.like(INT64_MAX));
  const kernel::Node wide = length.max(length.like(0)).as(DType::int64);
  if (r.tree.isa == Isa::ppc) return wide;
  const std::string message =
      fmt::format("the length of array_at is too large; an SPU kernel takes up to {} elements",
                  object::spu_max_extent);
  if (const auto known = r.uniform(wide.id()); known && known->bits > object::spu_max_extent)
    r.fail(message);
  r.check(wide, wide.like(object::spu_max_extent + 1), message);
  return wide.as(object::size_dtype(Isa::spu));
}

}  // namespace

Expr Stream::param(std::string name, DType dtype, Where where) {
  kernel::Recorder& r = recorder_->at(where);
  const int index = r.add_parameter({std::move(name), dtype});
  const Type passed{kernel::stored_dtype(dtype)};
  return Expr(
      {recorder_,
       kernel::Node(r, r.declare({.op = kernel::Op::parameter, .type = passed, .number = index}))
           .as(dtype)
           .id()});
}

Array Stream::array(std::string name, DType dtype, int ndim, Where where) {
  return Array(
      {recorder_, kernel::add_array(recorder_->at(where), {std::move(name), dtype, ndim})});
}

Array Stream::array(ArrayView bound, Where where) {
  kernel::Recorder& r = recorder_->at(where);
  for (std::size_t i = 0; i < r.arrays.size(); ++i) {
    const kernel::ArrayInfo& known = r.arrays[i];
    if (known.parameter == kernel::none || known.root != static_cast<int>(i) ||
        !known.in_main_memory)
      continue;
    const auto& view = r.tree.signature.parameters[known.parameter].bound;
    if (view && view->is_same(bound)) return Array({recorder_, known.root});
  }
  const auto name = fmt::format("<parameter {}, bound at line {}>",
                                r.tree.signature.parameters.size(), r.where.line);
  const DType dtype = bound.dtype;
  const auto rank = static_cast<int>(bound.axes.size());
  return Array(
      {recorder_, kernel::add_array(
                      r, {.name = name, .dtype = dtype, .rank = rank, .bound = std::move(bound)})});
}

Array Stream::local_array(const std::string& name, DType dtype,
                          const std::vector<std::int64_t>& shape, Where where) {
  const int array = kernel::add_local_array(recorder_->at(where), name, dtype, shape);
  kernel::fill_local_array(*recorder_, array, {});
  return Array({recorder_, array});
}

Array Stream::local_array(const std::string& name, const ArrayView& contents, Where where) {
  std::vector<std::int64_t> shape;
  for (const ArrayView::Axis& axis : contents.axes)
    shape.push_back(static_cast<std::int64_t>(axis.extent));
  const int array = kernel::add_local_array(recorder_->at(where), name, contents.dtype, shape);
  kernel::fill_local_array(*recorder_, array, contents.elements());
  return Array({recorder_, array});
}

Array Stream::array_at(const Term& address, DType dtype, const Term& length) {
  kernel::Recorder& r = recorder_->at(address.where);
  const kernel::Node place = frontend::main_address(r, address);
  const kernel::Node extent = checked_extent(r, frontend::integer(r, length, "a length"));
  const kernel::ArrayInfo like{
      "array_at", dtype, kernel::none, {{extent.id(), kernel::none}}, kernel::none};
  return Array({recorder_, kernel::add_array_at(r, like, place)});
}

void Stream::cache(const Array& array, int sets, Where where) {
  kernel::Recorder& r = frontend::on_an_spu(*recorder_, where, "a software cache");
  frontend::require_own(r, array.handle());
  const kernel::ArrayInfo& info = kernel::info_of(r, array.handle().id);
  if (!info.in_main_memory || info.parameter < 0 || info.space == 0)
    r.fail("only an array that is an argument, or bound to the kernel, can be cached");
  if (r.tree.accesses > 0) r.fail("arrays must be cached before any is used");
  if (std::ranges::any_of(r.tree.spaces, &kernel::SpaceInfo::is_cached) &&
      sets != r.tree.cache_sets)
    r.fail(fmt::format("the kernel's one cache has {} sets already", r.tree.cache_sets));
  frontend::check_cache_sets(sets);
  r.tree.cache_sets = sets;
  r.tree.spaces[info.space - kernel::first_array_space].is_cached = true;
}

}  // namespace synth

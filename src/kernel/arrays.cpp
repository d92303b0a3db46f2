#include "kernel/arrays.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "kernel/allocator.hpp"
#include "object/abi.hpp"
#include "support/plural.hpp"

namespace synth::kernel {
namespace {

Node size_constant(Recorder& r, std::int64_t number) {
  return Node::of(r, object::size_dtype(r.tree.isa), number);
}

int add(Recorder& r, ArrayInfo info) {
  if (info.root == none) {
    info.root = static_cast<int>(r.arrays.size());
    info.space =
        r.tree.add_space({info.name, info.in_main_memory ? info.parameter : none, r.block()});
  }
  r.arrays.push_back(std::move(info));
  return static_cast<int>(r.arrays.size()) - 1;
}

/// The strides are made where the array is used, since it may be declared inside a loop.
ValueId stride_of(Recorder& r, const ArrayInfo& info, std::size_t axis) {
  if (info.axes[axis].stride != none) return info.axes[axis].stride;
  Node stride = size_constant(r, 1);
  for (std::size_t later = axis + 1; later < info.axes.size(); ++later)
    stride = stride * Node(r, info.axes[later].extent);
  return stride.id();
}

ArrayInfo begin_view(Recorder& r, int array) {
  ArrayInfo view = info_of(r, array);
  for (std::size_t axis = 0; axis < view.axes.size(); ++axis)
    view.axes[axis].stride = stride_of(r, view, axis);
  view.scope = r.block();
  return view;
}

bool is_whole_quadwords(Recorder& r, ValueId count, int size) {
  const auto known = r.uniform(count);
  return known && known->bits * size % 16 == 0;
}

void advance(Recorder& r, ArrayInfo& view, Node index, const ArrayInfo::Axis& axis) {
  const ValueId stride = axis.stride;
  view.origin.push_back({axis.root_axis, axis.step, index.id()});
  const Node address(r, view.address);
  const Node offset = (index * Node(r, stride)).as(address.dtype()) * size_of(view.dtype);
  view.aligned &=
      is_whole_quadwords(r, offset.id(), 1) || is_whole_quadwords(r, stride, size_of(view.dtype));
  view.address = (address + offset).id();
}

void check_dimensions(const Recorder& r, std::ptrdiff_t count) {
  if (count < 1 || count > max_rank)
    r.fail(fmt::format("an array has 1 to {} dimensions, not {}", max_rank, count));
}

void require_integer(Recorder& r, Node index) {
  if (!is_integer(index.dtype()))
    r.fail_type("a subscript must be an integer, not " + index.type().str());
}

void require_rank(Recorder& r, const ArrayInfo& info, std::size_t subscripts) {
  if (subscripts != info.axes.size())
    r.fail(fmt::format("array '{}' has {}, and is given {}", info.name,
                       plural(info.axes.size(), "dimension"), plural(subscripts, "subscript")));
}

bool counts_from_end(const Recorder& r, ValueId index) {
  const auto number = r.uniform(index);
  return number && is_signed(number->dtype) && number->as<std::int64_t>() < 0 &&
         !r.type(index).is_vector();
}

Node checked_index(Recorder& r, const ArrayInfo& info, std::size_t axis, Node index,
                   int lanes = 1) {
  require_integer(r, index);
  const Node elements = Node(r, info.axes[axis].extent).as(DType::int64);
  const Node extent = lanes == 1 ? elements : elements >> std::countr_zero(unsigned(lanes));
  const std::string place = info.axes.size() > 1 ? fmt::format("axis {} of ", axis) : "";
  const std::string tail = fmt::format(" is outside {}{}array '{}', which has {{extent}} {}", place,
                                       &info != &r.arrays[info.root] ? "a view of " : "", info.name,
                                       lanes == 1 ? "elements" : "whole vectors");
  if (counts_from_end(r, index.id())) {
    r.check(extent + index.as(DType::int64), extent,
            "index " + r.uniform(index.id()).value().str() + tail, info.name);
    return (extent + index.as(DType::int64)).as(object::size_dtype(r.tree.isa));
  }
  if (const auto active = index.lanes() > 1 ? r.active_lanes(index.lanes()) : std::nullopt) {
    index =
        active->select(index, index.shuffle(index, index.lanes(), [](int /*lane*/) { return 0; }));
  }
  for (int lane = 0; lane < index.lanes(); ++lane)
    r.check(index.lane(lane).as(DType::int64), extent, "index {index}" + tail, info.name);
  return index.as(object::size_dtype(r.tree.isa));
}

}  // namespace

const ArrayInfo& info_of(Recorder& r, int array) {
  r.check_in_scope(r.arrays[array].scope, r.arrays[array].stream != none ? "buffer" : "array");
  return r.arrays[array];
}

int add_array(Recorder& r, const object::Parameter& parameter) {
  check_dimensions(r, parameter.rank);
  const int index = r.add_parameter(parameter);
  ArrayInfo info{parameter.name,
                 parameter.dtype,
                 r.declare({.op = Op::parameter, .type = {DType::int64}, .number = index}),
                 {},
                 none,
                 index};
  for (int axis = 0; axis < parameter.rank; ++axis) {
    info.axes.push_back({r.declare({.op = Op::extent,
                                    .type = {object::size_dtype(r.tree.isa)},
                                    .number = index * max_rank + axis}),
                         none, axis});
  }
  return add(r, std::move(info));
}

int add_local_array(Recorder& r, const std::string& name, DType dtype,
                    std::span<const std::int64_t> shape) {
  check_dimensions(r, std::ssize(shape));
  ArrayInfo info{
      .name = name, .dtype = dtype, .root = none, .in_main_memory = false, .scope = r.block()};
  double size = size_of(dtype);
  for (const std::int64_t extent : shape) {
    if (extent < 0) r.fail(fmt::format("local array '{}' has a negative extent", name));
    size *= static_cast<double>(extent);
    info.axes.push_back({size_constant(r, extent).id(), none});
  }
  // The last step of a vector loop may touch a whole line.
  info.address = allocate(r, "local array '" + name + "'",
                          (static_cast<std::int64_t>(std::min(size, 1e18)) + 127) & ~127)
                     .id();
  return add(r, std::move(info));
}

int add_array_at(Recorder& r, ArrayInfo like, Node address) {
  return add(r, {.name = std::move(like.name),
                 .dtype = like.dtype,
                 .address = address.id(),
                 .axes = std::move(like.axes),
                 .root = none,
                 .parameter = none - 1 - static_cast<int>(r.arrays.size()),
                 .contiguous = like.contiguous,
                 .aligned = false,
                 .scope = r.block()});
}

int add_buffer(Recorder& r, int array, bool double_buffered, std::optional<bool> save) {
  Scope& scope = r.scopes.back();
  ArrayInfo buffer = r.arrays[array];
  for (std::size_t i = 0; i < scope.loop.streams.size(); ++i) {
    if (scope.loop.streams[i].array_address == buffer.address) return scope.arrays[i];
  }
  if (scope.loop.buffer_extent == none)
    scope.loop.buffer_extent = r.declare({Op::buffer_extent, {DType::int32}});
  const ValueId local = r.declare({Op::buffer_address, {DType::int32}});
  scope.loop.streams.push_back(
      {buffer.address, buffer.dtype, local, buffer.aligned, double_buffered, false});
  buffer.address = local;
  buffer.axes = {{scope.loop.buffer_extent, none}};
  buffer.root = none;
  buffer.in_main_memory = false;
  buffer.scope = buffer.stream = scope.body;
  r.tree.signature.reorders = true;
  r.tree.reordered_by_hand |= !scope.loop.elementwise;
  scope.save.push_back(save);
  return scope.arrays.emplace_back(add(r, std::move(buffer)));
}

Node size_of(Recorder& r, int array) {
  const auto axes = info_of(r, array).axes;
  Node size(r, axes[0].extent);
  for (std::size_t axis = 1; axis < axes.size(); ++axis) size = size * Node(r, axes[axis].extent);
  return size;
}

Node stride_of(Recorder& r, int array, std::size_t axis) {
  return {r, stride_of(r, info_of(r, array), axis)};
}

Node expose_address(Recorder& r, int array) {
  const ArrayInfo& info = info_of(r, array);
  if (info.in_main_memory && info.parameter >= 0)
    r.tree.signature.parameters[info.parameter].exposed = true;
  return {r, info.address};
}

int fix_axis(Recorder& r, int array, std::size_t axis, Node index) {
  if (index.lanes() > 1)
    r.fail("a vector can be a subscript only if there is one for every axis, and no slice");
  ArrayInfo view = begin_view(r, array);
  advance(r, view, checked_index(r, r.arrays[array], axis, index), view.axes[axis]);
  view.contiguous &= axis == 0;
  view.axes.erase(view.axes.begin() + static_cast<std::ptrdiff_t>(axis));
  return add(r, std::move(view));
}

int slice_axis(Recorder& r, int array, std::size_t axis, std::optional<Node> start,
               std::optional<Node> stop, std::int64_t step) {
  if (step == 0 || step > 1 << 30 || step < -(1 << 30))
    r.fail("the step of a slice must not be 0, or beyond 2**30");
  if (!start && !stop && step == 1) return array;
  ArrayInfo view = begin_view(r, array);
  const Node extent = Node(r, view.axes[axis].extent).as(DType::int64);
  const Node lowest = extent.like(step > 0 ? 0 : -1);
  const auto clipped = [&](std::optional<Node> bound, bool at_low_end) {
    if (!bound) return at_low_end ? lowest : extent + lowest;
    require_integer(r, *bound);
    if (bound->lanes() > 1) r.fail_type("the bounds of a slice cannot be vectors");
    const bool may_wrap = bound->dtype() == DType::uint64;
    const Node wide = (may_wrap ? bound->min(bound->like(INT64_MAX)) : *bound).as(DType::int64);
    return (wide < 0).select(wide + extent, wide).max(lowest).min(extent + lowest);
  };
  const Node first = clipped(start, step > 0);
  const Node last = clipped(stop, step < 0);
  const DType dtype = object::size_dtype(r.tree.isa);
  const Node span =
      (step > 0 ? last - first : first - last).max(extent.like(0)).as(dtype).as_unsigned();
  // A start beyond the end leaves the view empty, so a constant one needs no clipping to be safe.
  const auto fixed = start && step > 0 ? r.uniform(start->as(DType::int64).id()) : std::nullopt;
  advance(r, view, (fixed && fixed->bits < 1 << 24 ? start->as(DType::int64) : first).as(dtype),
          view.axes[axis]);
  view.axes[axis] = {((span + (std::abs(step) - 1)) / std::abs(step)).as(dtype).id(),
                     (Node(r, view.axes[axis].stride) * step).id(), view.axes[axis].root_axis,
                     view.axes[axis].step * step};
  view.contiguous &= axis == 0 && step == 1;
  return add(r, std::move(view));
}

int flatten(Recorder& r, int array) {
  ArrayInfo view = begin_view(r, array);
  if (view.axes.size() == 1) {
    const auto stride = r.uniform(view.axes[0].stride);
    r.arrays[array].contiguous = stride && stride->bits == 1;
    return array;
  }
  if (!view.contiguous)
    r.fail("this view of array '" + view.name + "' has gaps between its rows; loop over the rows");
  view.axes = {{size_of(r, array).id(), size_constant(r, 1).id(),
                view.origin.empty() ? Subscript::flat : Subscript::partly_flat}};
  return add(r, std::move(view));
}

Node position_of(Recorder& r, int array, std::span<const ValueId> indices) {
  const ArrayInfo& info = info_of(r, array);
  require_rank(r, info, indices.size());
  int lanes = 1;
  for (const ValueId index : indices) {
    if (lanes > 1 && r.type(index).is_vector() && r.type(index).lanes != lanes)
      r.fail("the subscripts differ in their lanes");
    lanes = std::max(lanes, r.type(index).lanes);
  }
  std::optional<Node> position;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    const Node term = checked_index(r, info, axis, {r, indices[axis]}).broadcast(lanes) *
                      Node(r, stride_of(r, info, axis)).broadcast(lanes);
    position = position ? *position + term : term;
  }
  note_subscripts(r, info, position.value().id(), indices);
  return position.value();
}

void note_subscripts(Recorder& r, const ArrayInfo& info, ValueId position,
                     std::span<const ValueId> indices) {
  if (r.tree.isa != Isa::ppc || r.scopes.empty()) return;
  std::vector<Subscript>& terms = r.tree.subscripts[{info.address, position}] = info.origin;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const ArrayInfo::Axis& axis = info.axes[i];
    terms.push_back({axis.root_axis, axis.step, indices[i]});
    if (counts_from_end(r, indices[i])) terms.push_back({axis.root_axis, axis.step, axis.extent});
  }
}

ElementInfo whole_vector(Recorder& r, int array, std::span<const ValueId> indices) {
  require_rank(r, info_of(r, array), indices.size());
  if (std::ranges::any_of(indices, [&](ValueId index) { return r.type(index).is_vector(); }))
    r.fail_type("the subscripts of a whole vector must be scalars");
  for (const ValueId index : indices.first(indices.size() - 1))
    array = fix_axis(r, array, 0, {r, index});
  const ArrayInfo& row = info_of(r, flatten(r, array));
  const int lanes = 16 / size_of(row.dtype);
  const Node position =
      checked_index(r, row, 0, {r, indices.back()}, lanes) * lanes * Node(r, stride_of(r, row, 0));
  return {array, {.value = position.id(), .lanes = lanes, .whole = true}};
}

}  // namespace synth::kernel

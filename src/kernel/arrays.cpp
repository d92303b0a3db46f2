// The Recorder's rules for arrays and the loops over them.
#include <fmt/core.h>

#include <algorithm>

#include "kernel/recorder.hpp"
#include "object/abi.hpp"

namespace synth::kernel {

int Recorder::add_array(object::Parameter parameter) {
  parameter.is_array = true;
  const int index = add_parameter(parameter);
  arrays.push_back(
      {parameter.name, parameter.dtype,
       declare({.op = Op::parameter, .type = {DType::int64}, .number = index}),
       declare({.op = Op::extent, .type = {object::size_dtype(tree.isa)}, .number = index}),
       index});
  return static_cast<int>(arrays.size()) - 1;
}

void Recorder::note_write(int parameter, const Loop& loop) {
  tree.signature.parameters[parameter].written = true;
  if (!loop.parallel) tree.signature.unshared_write = parameter;
}

/// Two buffers of one array would not see each other's changes. Where that can matter, the arrays
/// behind them must be disjoint.
void Recorder::note_access(int array, ValueId index, bool write) {
  check_in_scope(tree[index].block, "element");
  ArrayInfo& info = arrays[array];
  if (info.stream == none) {
    if (write) note_write(info.parameter, loops_[depth(tree[index].block) - 1].loop);
    return;
  }
  const bool repeated = depth(block()) > depth(info.stream) + 1;
  for (const OpenLoop& open : loops_) {
    for (const int buffer : open.buffers) {
      const ArrayInfo& other = arrays[buffer];
      if (buffer == array ||
          !(other.written || (write && (repeated || other.stream != info.stream))))
        continue;
      if (other.parameter == info.parameter) {
        fail(fmt::format("array '{}' is streamed by two loops at once, and one writes to it",
                         info.name));
      }
      auto& disjoint = tree.signature.disjoint;
      const object::Signature::Pair pair = std::minmax(info.parameter, other.parameter);
      if (std::ranges::find(disjoint, pair) == disjoint.end()) disjoint.push_back(pair);
    }
  }
  info.written |= write;
}

ValueId Recorder::load(int array, ValueId index, int lanes) {
  note_access(array, index, false);
  return make({Op::element, {arrays[array].dtype, lanes}, {arrays[array].address, index, none}});
}

void Recorder::store(int array, ValueId index, int lanes, const Term& term) {
  const ValueId value = coerce(operand(term), {arrays[array].dtype, lanes});
  note_access(array, index, true);
  add(Store{arrays[array].address, index, value});
}

Loop& Recorder::open_loop(Loop loop) {
  if (loops_.size() >= max_depth) fail(fmt::format("loops nest at most {} deep", max_depth));
  if (loop.parallel &&
      std::ranges::any_of(loops_, [](const OpenLoop& open) { return open.loop.parallel; })) {
    fail("a parallel loop cannot stand inside another");
  }
  tree.signature.takes_rank |= loop.parallel;
  tree.signature.reorders |= loop.parallel || loop.vectors;
  loop.body = open();
  loop.index = declare({Op::index, type(loop.end)});
  loops_.push_back({std::move(loop), where});
  return loops_.back().loop;
}

int Recorder::add_buffer(int array, bool double_buffered, std::optional<bool> save) {
  OpenLoop& open = loops_.back();
  for (const int buffer : open.buffers) {
    if (arrays[buffer].parameter == arrays[array].parameter) return buffer;
  }
  if (open.loop.buffer_extent == none)
    open.loop.buffer_extent = declare({Op::buffer_extent, {DType::int32}});
  ArrayInfo buffer = arrays[array];
  buffer.address = declare({Op::buffer_address, {DType::int32}});
  buffer.extent = open.loop.buffer_extent;
  buffer.stream = open.loop.body;
  open.loop.streams.push_back(
      {arrays[array].address, buffer.dtype, buffer.address, double_buffered, false});
  open.buffers.push_back(static_cast<int>(arrays.size()));
  open.save.push_back(save);
  arrays.push_back(buffer);
  tree.signature.reorders = true;
  return open.buffers.back();
}

void Recorder::close_loop(BlockId body) {
  // A loop inside it that was left open is reported when the kernel is finished.
  if (loops_.back().loop.body != body) return;
  OpenLoop open = std::move(loops_.back());
  loops_.pop_back();
  for (std::size_t i = 0; i < open.buffers.size(); ++i) {
    const ArrayInfo& buffer = arrays[open.buffers[i]];
    open.loop.streams[i].save = open.save[i].value_or(buffer.written);
    if (open.loop.streams[i].save) note_write(buffer.parameter, open.loop);
  }
  close();
  where = open.where;
  add(std::move(open.loop));
}

}  // namespace synth::kernel

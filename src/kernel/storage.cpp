#include "kernel/storage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "isa/syntax.hpp"
#include "kernel/arrays.hpp"
#include "kernel/control.hpp"
#include "object/abi.hpp"
#include "support/bytes.hpp"

namespace synth::kernel {
namespace {

/// Compiled kernels hold the backing store's address, so it cannot grow.
constexpr int backing_size = 1 << 16;

int backing_offset(Recorder& r, VariableId variable) {
  if (!r.backing) {
    r.backing = std::make_shared<std::vector<std::uint8_t>>(backing_size);
    ArrayView view{std::span(*r.backing)};
    view.owner = r.backing;
    r.backing_array = add_array(r, {"<backing stores>", DType::uint8, 1, true, std::move(view)});
  }
  const Type type = r.tree.variables[variable].type;
  const int size = (type.lanes * size_of(type.dtype) + 7) & ~7;
  if (r.backing_offsets.contains(variable)) return r.backing_offsets[variable];
  if (r.backing_used + size > backing_size)
    r.fail("the stored variables take over 64 KiB; write to an array instead");
  return r.backing_offsets[variable] = std::exchange(r.backing_used, r.backing_used + size);
}

}  // namespace

void pin(Recorder& r, VariableId variable, isa::Operand reg) {
  const auto kind_of = [&](Type type) {
    return object::register_kind(r.tree.isa, type.dtype, type.lanes);
  };
  const Type type = r.tree.variables[variable].type;
  const isa::Kind kind = kind_of(type);
  if (reg.owner != 0 || (reg.kind != kind && reg.kind != isa::Kind::immediate) ||
      type.lanes * size_of(type.dtype) > 16) {
    r.fail_type(fmt::format("to pin {}, it must fit one register, and reg must be {}", type.str(),
                            isa::describe(kind)));
  }
  const bool reserved = (kind == isa::Kind::gpr && (reg.value <= 2 || reg.value == 13)) ||
                        (kind == isa::Kind::spu && reg.value <= 2);
  if (reserved || reg.value < 0 || reg.value >= (kind == isa::Kind::spu ? 128 : 32)) {
    r.fail(
        fmt::format("register {} cannot hold a variable: it does not exist, or the ABI reserves it",
                    reg.value));
  }
  for (const VariableId other : r.pinned) {
    const VariableInfo& info = r.tree.variables[other];
    const bool in_subroutine =
        info.block != 0 && std::ranges::any_of(r.subroutines, [&](const SubroutineInfo& s) {
          return s.contains(info.block);
        });
    if (info.pinned == reg.value && kind_of(info.type) == kind &&
        (r.is_open(info.block) || in_subroutine))
      r.fail(fmt::format("register {} holds another variable already", reg.value));
  }
  r.tree.variables[variable].pinned = static_cast<int>(reg.value);
  r.tree.raw_usage.add(kind, static_cast<int>(reg.value), true);
  r.pinned.push_back(variable);
}

void store_variable(Recorder& r, VariableId variable) {
  const int offset = backing_offset(r, variable);
  const Node whole(r, r.use(r.read_variable(variable)));
  const Node value = whole.as(stored_dtype(whole.dtype()));
  when(r.worker_value(Op::rank).is(0), [&] {
    for (int lane = 0; lane < value.lanes(); ++lane) {
      const Node position =
          Node::of(r, object::size_dtype(r.tree.isa), offset / size_of(value.dtype()) + lane);
      r.add(StoreElement{r.arrays[r.backing_array].address, position.id(), value.lane(lane).id(),
                         r.tree.isa == Isa::spu ? Access::remote : Access::direct});
    }
  });
  ++r.tree.accesses;
}

std::vector<Scalar> stored_lanes(const Recorder& r, VariableId variable) {
  const auto found = r.backing_offsets.find(variable);
  if (found == r.backing_offsets.end())
    throw SynthesisError(
        "the variable has no backing store; call its store() in the kernel, and then run the "
        "kernel");
  const Type type = r.tree.variables[variable].type;
  std::vector<Scalar> lanes;
  const int size = size_of(type.dtype);
  const std::uint8_t* bytes = &(*r.backing)[found->second];
  for (int lane = 0; lane < type.lanes; ++lane, bytes += size)
    lanes.push_back(Scalar::from_bits(type.dtype, read_bytes(bytes, size, std::endian::big)));
  return lanes;
}

void fill_local_array(Recorder& r, int array, std::span<const Scalar> contents) {
  const ArrayInfo info = r.arrays[array];
  const DType dtype = stored_dtype(info.dtype);
  const std::size_t lanes = 16 / size_of(dtype);
  const Node count = size_of(r, array);
  const auto put = [&](ValueId position, ValueId value) {
    const InSpace own(r, info.space);
    r.add(StoreElement{info.address, position, value, Access::direct});
  };
  if (contents.empty()) {
    const Scope& scope = open_loop(
        r,
        {.begin = count.like(0).id(), .end = count.id(), .step = static_cast<std::int64_t>(lanes)},
        false);
    put(scope.loop.index, Node::of(r, dtype, 0).splat(static_cast<int>(lanes)).id());
    return close(r, scope.body);
  }
  for (std::size_t first = 0; first < contents.size(); first += lanes) {
    std::vector<Scalar> part(lanes);
    std::copy_n(&contents[first], std::min(lanes, contents.size() - first), part.begin());
    put(count.like(first).id(), r.constant(dtype, part));
  }
}

}  // namespace synth::kernel

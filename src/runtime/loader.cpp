#include "runtime/loader.hpp"

#include "machine/ppe.hpp"
#include "machine/spu.hpp"
#include "object/abi.hpp"
#include "semantics/primitives.hpp"

namespace synth::runtime {
namespace {

namespace slot = machine::slot;
using object::Program;

constexpr u64 whole_lines(u64 size) { return (size + 127) & ~u64{127}; }

u64 stack_size(const Program& program) {
  return whole_lines(program.stack_size.value_or(object::hand_written_stack) +
                     object::ppe_red_zone + object::ArgumentPlaces::ppe_caller_frame);
}

void pass(machine::Core& core, object::ArgumentPlace place, Scalar value) {
  const auto low = static_cast<u32>(value.bits);
  if (place.reg < 0) {
    core.memory.write(core.state[slot::gpr(1)] + place.stack_offset,
                      {reinterpret_cast<std::byte*>(&value.bits), 0, 7}, 8,
                      machine::Memory::Access::scalar);
  } else if (place.kind == isa::Kind::gpr) {
    core.state[slot::gpr(place.reg)] = value.bits;
  } else if (place.kind == isa::Kind::fpr) {
    core.state[slot::fpr(place.reg)] =
        V128::all(value.dtype == DType::float32 ? prim::widen_single(low) : value.bits);
  } else {
    core.state[slot::spu(place.reg)] = in_preferred_slot(value);
  }
}

Result scalar_result(DType dtype, u64 bits) { return {dtype, 1, {bits, 0}}; }

/// From the registers that start at `first`.
Result vector_result(object::ResultType type, const machine::State& state, auto slot_of,
                     int first) {
  Result result{type.dtype, type.lanes};
  for (int part = 0; 16 * part < type.lanes * size_of(type.dtype); ++part) {
    V128 value = state[slot_of(first + part)];
    machine::copy({reinterpret_cast<std::byte*>(result.bits.data()), static_cast<u64>(16 * part),
                   static_cast<unsigned>(size_of(type.dtype) - 1)},
                  {reinterpret_cast<std::byte*>(&value), 0, 3}, 16);
  }
  return result;
}

Result ppe_result(const machine::State& state, object::ResultType type) {
  if (type.lanes > 1) return vector_result(type, state, slot::vr, 2);
  if (!is_float(type.dtype)) return scalar_result(type.dtype, state[slot::gpr(3)]);
  const u64 bits = state[slot::fpr(1)].lanes<u64>()[0];
  return scalar_result(type.dtype, type.dtype == DType::float32 ? prim::narrow_double(bits) : bits);
}

Result spu_result(const machine::Spu& spu, const Program& program) {
  const object::Signature& signature = program.signature;
  if (program.is_executable && spu.stop_code >> 8 == object::spu_exit_code >> 8)
    return scalar_result(DType::int64, spu.stop_code & 0xFF);
  const bool exited = spu.stop_code == object::spu_exit_code;
  if (!exited || !signature.result)
    return exited && !signature.returns_register ? Result{}
                                                 : scalar_result(DType::int64, spu.stop_code);
  const auto [dtype, lanes] = *signature.result;
  const V128 value = spu.state[slot::spu(3)];
  if (lanes > 1) return vector_result(*signature.result, spu.state, slot::spu, 3);
  return scalar_result(
      dtype, size_of(dtype) == 8 ? u64{value.words[0]} << 32 | value.words[1] : value.words[0]);
}

}  // namespace

std::unique_ptr<machine::Memory> make_memory(const Program& program, int workers) {
  if (program.isa == Isa::spu)
    return std::make_unique<machine::Memory>(object::default_ppe_origin, 0, 0);
  const u64 size =
      whole_lines(4 * program.words.size() + program.zeros) + workers * stack_size(program);
  auto memory = std::make_unique<machine::Memory>(program.origin, size, 4 * program.text_words);
  memory->low().load(program.origin, program.words);
  return memory;
}

std::unique_ptr<machine::Core> make_core(const Program& program, machine::Memory& memory,
                                         const BoundArguments& arguments, int rank,
                                         const Launch& launch) {
  std::unique_ptr<machine::Core> core;
  if (program.isa == Isa::ppc) {
    core = std::make_unique<machine::Ppe>(memory);
    const u64 top = memory.low().base() + memory.low().size() - rank * stack_size(program);
    core->state[slot::gpr(1)] = top - object::ArgumentPlaces::ppe_caller_frame;
    core->state[slot::gpr(2)] = program.toc;
  } else {
    auto spu = std::make_unique<machine::Spu>(memory, 4 * program.text_words);
    spu->is_powerxcell = launch.model == Model::powerxcell8i;
    core = std::move(spu);
    core->code().load(0, program.words);
    const u32 top = object::spu_stack_top - object::spu_frame_header;
    const auto used = static_cast<u32>(4 * program.words.size() + program.zeros);
    core->state[slot::spu(1)] = V128::of(top, top - std::min(top, used), 0, 0);
  }
  core->state.pc = program.entry;

  object::ArgumentPlaces places(program.isa);
  const auto add = [&](Scalar value) { pass(*core, places.next(value.dtype), value); };
  if (program.is_executable) add(Scalar::of<u64>(rank));  // the SPE's id, before argp and envp
  for (const BoundArguments::Value& value : arguments.values) add(arguments.resolve(value));
  if (program.signature.takes_rank) {
    for (const int value : {rank, launch.workers})
      add(Scalar::of(value).cast(object::size_dtype(program.isa)));
  }
  if (program.signature.takes_workspace) add(arguments.resolve({{}, arguments.workspace}));
  return core;
}

Result read_result(const Program& program, const machine::Core& core, bool returns_float) {
  const object::Signature& signature = program.signature;
  if (program.isa == Isa::spu) return spu_result(static_cast<const machine::Spu&>(core), program);
  if (signature.result) return ppe_result(core.state, *signature.result);
  if (returns_float && signature.has_raw_code) return ppe_result(core.state, {DType::float64, 1});
  return signature.returns_register ? ppe_result(core.state, {DType::int64, 1}) : Result{};
}

}  // namespace synth::runtime

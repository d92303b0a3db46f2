#include "runtime/loader.hpp"

#include <algorithm>
#include <utility>

#include "object/abi.hpp"
#include "semantics/primitives.hpp"

namespace synth::runtime {
namespace {

namespace slot = machine::slot;
using object::Program;

/// An SPU function returns to a stop in the spare words of the stack's null back chain. Behind the
/// image, it would be in the heap.
constexpr u32 spu_return_address = object::spu_stack_top + 8;

constexpr u64 whole_lines(u64 size) { return (size + 127) & ~u64{127}; }

u64 stack_size(const Program& program) {
  return whole_lines(program.stack_size.value_or(object::hand_written_stack) +
                     object::ppe_red_zone + object::ArgumentPlaces::ppe_caller_frame);
}

void pass(machine::Core& core, object::ArgumentPlace place, Scalar value) {
  const auto low = static_cast<u32>(value.bits);
  if (place.reg < 0) {
    core.memory.write(core.state[slot::gpr(1)] + place.stack_offset,
                      machine::cursor_at(value.bits, 8), 8, machine::Memory::Access::scalar);
  } else if (place.kind == isa::Kind::gpr) {
    core.state[slot::gpr(place.reg)] = value.bits;
  } else if (place.kind == isa::Kind::fpr) {
    core.state[slot::fpr(place.reg)] =
        V128::all(value.dtype == DType::float32 ? prim::widen_single(low) : value.bits);
  } else {
    core.state[slot::spu(place.reg)] = in_preferred_slot(value);
  }
}

void pass_arguments(machine::Core& core, const Member& member, int rank) {
  const Program& program = *member.program;
  const BoundArguments& arguments = member.arguments;
  object::ArgumentPlaces places(program.isa);
  const auto add = [&](Scalar value) { pass(core, places.next(value.dtype), value); };
  if (program.is_executable) add(Scalar::of<u64>(rank));  // the SPE's id, before argp and envp
  for (const BoundArguments::Value& value : arguments.values) add(arguments.resolve(value));
  if (program.signature.takes_rank) {
    for (const int value : {rank, member.spus.value_or(member.workers)})
      add(Scalar::of(value).cast(object::size_dtype(program.isa)));
  }
  if (program.signature.takes_workspace)
    add(Scalar::of(arguments.arrays[arguments.workspace].address));
}

/// The frame and the link register that a caller would have left.
void add_caller(machine::Spu& spu, u32 stack_pointer) {
  spu.local_store.load(stack_pointer, std::array<u32, 1>{object::spu_stack_top});
  spu.local_store.load(object::spu_stack_top,
                       std::array<u32, 3>{0, 0, spu::stop(object::spu_exit_code).word()});
  spu.state[slot::spu(0)] = V128::of(spu_return_address, 0, 0, 0);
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

Result spu_result(const machine::Spu& spu, const Member& member) {
  const Program& program = *member.program;
  const object::Signature& signature = program.signature;
  if (program.is_spu_function() && spu.state.pc == spu_return_address + 4) {
    return scalar_result(member.options.returns_float ? DType::float32 : DType::int32,
                         spu.state[slot::spu(3)].words[0]);
  }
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

std::vector<u64> choose_origins(Members members) {
  const auto is_fixed = [](const auto& member) {
    return member->program->isa == Isa::ppc && member->program->has_addresses;
  };
  if (std::ranges::count_if(members, is_fixed) > 1) {
    throw ValueError(
        "only one PPE program of a group can hold addresses of its own, since the others must "
        "move");
  }
  const auto fixed = std::ranges::find_if(members, is_fixed);
  u64 next = fixed != members.end()
                 ? whole_lines((*fixed)->program->origin + (*fixed)->program->memory_size())
                 : object::default_ppe_origin;
  std::vector<u64> origins;
  for (const auto& member : members) {
    const Program& program = *member->program;
    const bool moves = program.isa == Isa::ppc && !is_fixed(member);
    origins.push_back(moves ? std::exchange(next, whole_lines(next + program.memory_size()))
                            : program.origin);
  }
  return origins;
}

std::unique_ptr<machine::Memory> make_memory(Members members) {
  u64 base = machine::Core::never;
  u64 text_end = 0;
  u64 end = 0;
  u64 stacks = 0;
  for (const auto& member : members) {
    const Program& program = *member->program;
    if (program.isa == Isa::spu) continue;
    base = std::min(base, member->code->base);
    text_end = std::max(text_end, member->code->base + 4 * program.text_words);
    end = std::max(end, member->code->base + program.memory_size());
    stacks += member->workers * stack_size(program);
  }
  if (stacks == 0) return std::make_unique<machine::Memory>(object::default_ppe_origin, 0, 0);
  auto memory =
      std::make_unique<machine::Memory>(base, whole_lines(end - base) + stacks, text_end - base);
  for (const auto& member : members) {
    if (member->program->isa == Isa::ppc)
      memory->low().load(member->code->base, member->program->words);
  }
  return memory;
}

u64 load(machine::Ppe& ppe, const Member& member, int rank, u64 top) {
  const Program& program = *member.program;
  ppe.state[slot::gpr(1)] = top - object::ArgumentPlaces::ppe_caller_frame;
  ppe.state[slot::gpr(2)] = program.toc;
  ppe.state.pc = member.loaded_at(program.entry);
  pass_arguments(ppe, member, rank);
  return ppe.stack_floor = top - stack_size(program);
}

void load(machine::Spu& spu, const Member& member, int rank) {
  const Program& program = *member.program;
  pass_arguments(spu, member, rank);
  spu.reset_program(4 * program.text_words);
  spu.local_store.load(0, program.words);
  std::fill_n(spu.local_store.data() + 4 * program.words.size(), (program.zeros + 3) & ~3U,
              std::byte{0});
  const u32 top = object::spu_stack_top - object::spu_frame_header;
  const u32 floor = program.buffers_begin != 0 ? spu::local_store_size - object::spu_stack_reserve
                                               : std::min<u32>(top, program.memory_size());
  spu.stack_floor = floor;
  spu.state[slot::spu(1)] = V128::of(top, top - floor, 0, 0);
  if (program.is_spu_function() && program.memory_size() <= top) add_caller(spu, top);
  spu.state.pc = program.entry;
}

Result read_result(const Member& member, const machine::Core& core) {
  const Program& program = *member.program;
  const object::Signature& signature = program.signature;
  if (program.isa == Isa::spu) return spu_result(static_cast<const machine::Spu&>(core), member);
  if (signature.result) return ppe_result(core.state, *signature.result);
  if (member.options.returns_float && signature.has_raw_code)
    return ppe_result(core.state, {DType::float64, 1});
  return signature.returns_register ? ppe_result(core.state, {DType::int64, 1}) : Result{};
}

}  // namespace synth::runtime

#include "jit/x86/operands.hpp"

#include <cstddef>
#include <numeric>

#include "jit/registers.hpp"

namespace synth::jit::x86 {
namespace {

std::array<std::vector<int>, 2> banks(bool is_evex) {
  std::vector<int> vectors(vector_registers);
  std::iota(vectors.begin(), vectors.end(), 0);
  for (int reg = 16; is_evex && reg < 32; ++reg) vectors.push_back(reg);
  return {std::vector<int>{1, 3, 6, 7, 8, 9, 10, 11, 14, 5, 12, 13}, std::move(vectors)};
}

}  // namespace

ax::Mem slot_memory(Slot slot) {
  using machine::State;
  const auto index = static_cast<std::size_t>(slot);
  if (holds_vector(slot))
    return state_field(offsetof(State, vecs) + 16 * (index - machine::int_slots), 16);
  return state_field(offsetof(State, ints) + 8 * index, 8);
}

Operands::Operands(ax::Assembler& assembler, const Function& function)
    : a_(assembler),
      f_(function),
      solution_(allocate_registers(function, banks(is_evex()))),
      pool_label_(assembler.newLabel()) {}

asmjit::Operand Operands::source(Ref ref, int size) {
  const Instr& instr = f_[ref];
  if (instr.is_steady && location(ref).reg < 0) return slot_memory(instr.number);
  if (instr.folded) return ax::ptr(in_register(instr.args[0], scratch2), instr.number, 8);
  if (instr.form != Form::constant) {
    const regalloc::Location place = location(ref);
    const int own = instr.vector ? std::max<int>(instr.size, 16) : 8;
    if (place.reg < 0) return ax::ptr(ax::rsp, f_.vector_size * place.slot, own);
    if (instr.vector) return sized(ax::xmm(place.reg), own);
    return ax::gpq(place.reg);
  }
  const auto [entry, added] = pool_offsets_.try_emplace(ref, 16 * static_cast<int>(pool_.size()));
  if (added) pool_.insert(pool_.end(), f_.vector_size / 16, instr.constant);
  return ax::ptr(pool_label_, entry->second, instr.vector ? size : 8);
}

asmjit::Operand Operands::source_or_immediate(Ref ref) {
  const Instr& instr = f_[ref];
  const auto value = static_cast<s64>(instr.scalar());
  if (instr.form == Form::constant && !instr.vector && value == static_cast<s32>(value))
    return asmjit::Imm(value);
  return source(ref);
}

ax::Gp Operands::in_register(Ref ref, const ax::Gp& spare) {
  if (location(ref).reg >= 0) return ax::gpq(location(ref).reg);
  move(spare, ref);
  return spare;
}

ax::Vec Operands::in_register(Ref ref, const ax::Vec& spare, int size) {
  const asmjit::Operand from = source(ref, size);
  if (from.isReg()) return from.as<ax::Vec>();
  move(sized(spare, bytes_of(from)), from, true);
  return sized(spare, bytes_of(from));
}

ax::Gp Operands::target(Ref ref) const {
  return location(ref).reg >= 0 ? ax::gpq(location(ref).reg) : scratch;
}

ax::Vec Operands::vector_target(Ref ref) const {
  return sized(location(ref).reg >= 0 ? ax::xmm(location(ref).reg) : vector_scratch, f_[ref].size);
}

void Operands::move(const asmjit::Operand& to, const asmjit::Operand& from, bool vector) {
  if (to == from) return;
  const asmjit::InstId mov = !vector     ? ax::Inst::kIdMov
                             : is_evex() ? ax::Inst::kIdVmovdqu32
                                         : ax::Inst::kIdVmovdqu;
  asmjit::Operand fitted = from;
  if (vector && from.isMem()) fitted.as<ax::Mem>().setSize(bytes_of(to));  // for a constant
  if (to.isMem() && from.isMem()) {
    const asmjit::Operand between =
        vector ? asmjit::Operand(sized(vector_scratch2, bytes_of(to))) : asmjit::Operand(scratch2);
    a_.emit(mov, between, fitted);
    a_.emit(mov, to, between);
  } else {
    a_.emit(mov, to, fitted);
  }
}

void Operands::emit_pool() {
  a_.align(asmjit::AlignMode::kData, f_.vector_size);
  a_.bind(pool_label_);
  a_.embed(pool_.data(), pool_.size() * sizeof(V128));
}

}  // namespace synth::jit::x86

#include "jit/x86/operands.hpp"

#include <numeric>

#include "jit/registers.hpp"

namespace synth::jit::x86 {
namespace {

std::array<std::vector<int>, 2> banks() {
  std::vector<int> vectors(vector_registers);
  std::iota(vectors.begin(), vectors.end(), 0);
  return {std::vector<int>{1, 3, 6, 7, 8, 9, 10, 11, 14, 5, 12, 13}, std::move(vectors)};
}

}  // namespace

Operands::Operands(ax::Assembler& assembler, const Function& function)
    : a_(assembler),
      f_(function),
      solution_(allocate_registers(function, banks())),
      pool_label_(assembler.newLabel()) {}

asmjit::Operand Operands::at(regalloc::Location location, bool vector) {
  if (location.reg < 0) return ax::ptr(ax::rsp, 16 * location.slot, vector ? 16 : 8);
  if (vector) return ax::xmm(location.reg);
  return ax::gpq(location.reg);
}

asmjit::Operand Operands::source(Ref ref) {
  const Instr& instr = f_[ref];
  if (instr.form != Form::constant) return at(location(ref), instr.vector);
  const auto [entry, added] = pool_offsets_.try_emplace(ref, 16 * static_cast<int>(pool_.size()));
  if (added) pool_.push_back(instr.constant);
  return ax::ptr(pool_label_, entry->second, instr.vector ? 16 : 8);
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

ax::Xmm Operands::in_register(Ref ref, const ax::Xmm& spare) {
  if (location(ref).reg >= 0) return ax::xmm(location(ref).reg);
  move(spare, ref);
  return spare;
}

ax::Gp Operands::target(Ref ref) const {
  return location(ref).reg >= 0 ? ax::gpq(location(ref).reg) : scratch;
}

ax::Xmm Operands::vector_target(Ref ref) const {
  return location(ref).reg >= 0 ? ax::xmm(location(ref).reg) : vector_scratch;
}

void Operands::move(const asmjit::Operand& to, const asmjit::Operand& from, bool vector) {
  if (to == from) return;
  const asmjit::InstId mov = vector ? ax::Inst::kIdVmovdqu : ax::Inst::kIdMov;
  if (to.isMem() && from.isMem()) {
    const asmjit::Operand between =
        vector ? asmjit::Operand(vector_scratch2) : asmjit::Operand(scratch2);
    a_.emit(mov, between, from);
    a_.emit(mov, to, between);
  } else {
    a_.emit(mov, to, from);
  }
}

void Operands::emit_pool() {
  a_.align(asmjit::AlignMode::kData, 16);
  a_.bind(pool_label_);
  a_.embed(pool_.data(), pool_.size() * sizeof(V128));
}

}  // namespace synth::jit::x86

// IR values as x86 operands: in their registers, in their spill slots or in the constant pool.
#pragma once

#include <asmjit/x86.h>

#include <unordered_map>

#include "jit/ir.hpp"
#include "regalloc/allocator.hpp"

namespace synth::jit::x86 {

namespace ax = asmjit::x86;

// These are never allocated.
inline constexpr ax::Gpq state_register = ax::r15;
inline constexpr ax::Gpq scratch = ax::rax, scratch2 = ax::rdx;
inline constexpr ax::Xmm vector_scratch = ax::xmm15, vector_scratch2 = ax::xmm14,
                         vector_scratch3 = ax::xmm13;
inline constexpr int vector_registers = 13;

inline ax::Mem state_field(std::size_t offset, unsigned size) {
  return ax::ptr(state_register, static_cast<s32>(offset), size);
}
ax::Mem slot_memory(Slot slot);

inline ax::Vec sized(const ax::Vec& reg, int size) {
  return size == 64 ? ax::Vec(reg.zmm()) : size == 32 ? ax::Vec(reg.ymm()) : reg.xmm();
}
inline int bytes_of(const asmjit::Operand& operand) {
  return static_cast<int>(operand.isMem() ? operand.as<ax::Mem>().size()
                                          : operand.as<ax::Reg>().size());
}

class Operands {
 public:
  Operands(ax::Assembler& assembler, const Function& function);

  [[nodiscard]] int spill_size() const { return f_.vector_size * solution_.slots; }
  [[nodiscard]] regalloc::Location location(Ref ref) const { return solution_.locations[ref]; }
  /// Whether vector instructions need their AVX-512 forms.
  [[nodiscard]] bool is_evex() const { return f_.vector_size == 64; }

  /// A register or memory. A vector constant takes the size given, and a folded load may take the
  /// second scratch register.
  asmjit::Operand source(Ref ref, int size = 16);
  /// The same, or an immediate if the value is a scalar that fits one.
  asmjit::Operand source_or_immediate(Ref ref);
  /// A register. The value is loaded into `spare` if it has none.
  ax::Gp in_register(Ref ref, const ax::Gp& spare);
  ax::Vec in_register(Ref ref, const ax::Vec& spare, int size = 16);

  /// The register to compute a result in, which `finish` then puts in its place.
  [[nodiscard]] ax::Gp target(Ref ref) const;
  [[nodiscard]] ax::Vec vector_target(Ref ref) const;
  void finish(Ref ref, const asmjit::Operand& result) { move(source(ref), result, f_[ref].vector); }

  /// Any operand to a register or memory. Leaves the flags alone, and may use the second scratch.
  void move(const asmjit::Operand& to, const asmjit::Operand& from, bool vector);
  void move(const asmjit::Operand& to, Ref ref) {
    move(to, source_or_immediate(ref), f_[ref].vector);
  }

  /// Compares, unless the flags still tell, and returns the code under which the condition holds.
  ax::CondCode test(const Condition& condition);
  /// The same for a flag, which may be a folded comparison.
  ax::CondCode test(Ref flag);
  /// Runs `emit`, which leaves the flags alone and binds no label.
  void keeping_flags(auto emit) {
    const bool are_current = flags_.offset == a_.offset();
    emit();
    if (are_current) flags_.offset = a_.offset();
  }
  void forget_flags() { flags_ = {}; }
  /// A comparison of vectors, into k1.
  void compare_to_mask(const Instr& comparison);

  void emit_pool();

 private:
  /// What was last compared, and where the code ended while the flags still held that.
  struct Flags {
    Ref a = none;
    Ref b = none;
    bool of_floats = false;
    std::size_t offset = 0;
  };

  // In comparisons.cpp
  void compare(const Condition& condition);
  void test_signs(Ref vector);
  ax::Vec as_double(Ref scalar, const ax::Vec& spare);

  Flags flags_;
  ax::Assembler& a_;
  const Function& f_;
  regalloc::Solution solution_;
  asmjit::Label pool_label_;
  std::vector<V128> pool_;
  std::unordered_map<Ref, int> pool_offsets_;
};

// In comparisons.cpp, scalar.cpp, vector.cpp and rearrange.cpp

asmjit::Imm comparison_predicate(const Instr& comparison);
void emit_scalar(ax::Assembler& a, Operands& operands, const Function& f, Ref ref);
void emit_vector(ax::Assembler& a, Operands& operands, const Function& f, Ref ref);

asmjit::InstId resize_instruction(Lane from, int to);
void emit_rearrangement(ax::Assembler& a, Operands& operands, const Function& f, Ref ref);

}  // namespace synth::jit::x86

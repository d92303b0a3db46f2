// Instruction selection for the SPU. A scalar sits in the preferred slot; one of up to 32 bits is
// kept extended to a word wherever a user needs that. A bool is a mask in word 0.
#pragma once

#include "codegen/selector.hpp"
#include "synth/isa/spu.hpp"

namespace synth::codegen {

class SpuSelector final : public Selector {
 public:
  using Selector::Selector;

 private:
  // In spu_control.cpp
  Instruction move(Reg to, Reg from) override { return spu::lr(to, from); }
  void check(const kernel::Check& check) override;
  void communicate(const kernel::Statement& statement) override;
  Instruction jump_to(Label target) override { return spu::br(target); }
  void branch_on(ValueId condition, bool wanted, Label target) override {
    emit((wanted ? spu::brnz : spu::brz)(reg(condition), target));
  }
  Reg enter_subroutine(SubroutineCode& subroutine) override;
  void leave_subroutine(Reg return_address) override { emit(spu::bi(return_address)); }
  void call(const SubroutineCode& subroutine) override {
    emit(spu::brsl(subroutine.link, subroutine.entry));
  }
  void repeat(const kernel::Repeat& repeat) override;

  // In spu_memory.cpp
  Reg load_constant(const Value& value) override;
  Reg load_argument(Type type, int stack_offset) override;
  void store(const kernel::Store& store) override;
  Reg load(const Value& value);
  /// A register and a displacement that lqd and stqd accept.
  std::pair<Reg, int> quadword_address(ValueId base, ValueId index, std::int64_t offset, Type type);
  /// For lqa and stqa.
  [[nodiscard]] std::optional<std::int64_t> fixed_address(ValueId base, ValueId index,
                                                          std::int64_t offset, Type type) const;
  Reg load_word(std::uint32_t word);
  Reg add_constant(Reg x, std::int64_t number);

  // In spu_arithmetic.cpp
  Reg compute(const Value& value) override;
  Reg compute_float(const Value& value);
  Reg compute_words(const Value& value);
  Reg compute_narrow_lanes(const Value& value);
  Reg compute_doublewords(const Value& value);
  Reg convert(const Value& value);
  Reg extend(Reg x, DType dtype) override;
  Reg compare(const Value& value);
  Reg compute_bits(const Value& value);
  Reg move_lanes(const Value& value);
  Reg shuffle(Reg x, std::array<std::uint32_t, 4> control) {
    return make(spu::shufb, x, x, constant_words(control));
  }
  Reg add64(Reg x, Reg y);
  Reg multiply64(Reg x, Reg y);
  Reg shift_left64(Reg x, int count);
  Reg greater64(Reg x, Reg y, bool with_sign);
};

}  // namespace synth::codegen

// Instruction selection for the PPE. An integer is kept extended to 64 bits wherever a user needs
// that, a bool is 0 or 1, and a float32 is kept as a double.
#pragma once

#include "codegen/selector.hpp"
#include "synth/isa/ppc.hpp"

namespace synth::codegen {

class PpeSelector final : public Selector {
 public:
  using Selector::Selector;

 private:
  /// base + index, or else base + offset.
  struct Address {
    Reg base;
    std::optional<Reg> index{};
    int offset = 0;
  };

  // In ppe_control.cpp
  Instruction move(Reg to, Reg from) override;
  Instruction jump_to(Label target) override { return ppc::b(target); }
  void check(const kernel::Check& check) override;
  void communicate(const kernel::Statement& statement) override;
  void branch_on(ValueId condition, bool wanted, Label target) override;
  void repeat(const kernel::Repeat& repeat) override;
  Reg enter_subroutine(SubroutineCode& /*subroutine*/) override { return make(ppc::mflr); }
  void leave_subroutine(Reg return_address) override;
  void call(const SubroutineCode& subroutine) override { emit(ppc::bl(subroutine.entry)); }
  void begin_body() override;
  void end_body() override;
  [[nodiscard]] int condition_field() const;
  /// Returns the bit of the condition register that holds the answer.
  int compare(const Value& comparison);
  void branch_on_sign(Reg counter, bool positive, Label target);
  void set_counter(const kernel::Repeat& repeat);

  // In ppe_memory.cpp
  Reg load_argument(Type type, int stack_offset) override;
  void store(const kernel::Store& store) override;
  Address address(ValueId base, ValueId index, std::int64_t offset);
  /// A quadword of the frame, through which values pass between register files.
  Address scratch(int offset = 0);
  /// The stack pointer of the kernel's caller.
  Reg frame_top();
  Reg load(Type type, const Address& from, bool extended = true);
  Reg access_shared(const Value& value);
  void store(Type type, Reg value, const Address& to, int lane_size = 0);
  Reg load_constant(const Value& value) override;
  Reg load_integer(std::int64_t number);

  // In ppe_scalar.cpp
  Reg compute(const Value& value) override;
  Reg dispatch(const Value& value);
  Reg extend(Reg x, DType dtype) override;
  Reg add_constant(Reg x, std::int64_t number);
  Reg compute_integer(const Value& value);
  Reg compute_bits(const Value& value);
  Reg compute_float(const Value& value);
  Reg convert(const Value& value);
  Reg compute_truth(const Value& comparison);
  Reg choose(const Value& value);

  // In ppe_vector.cpp
  Reg compute_vector(const Value& value);
  Reg compute_vector_float(const Value& value);
  Reg multiply_vectors(const Value& value);
  Reg load_vector_constant(const Value& value);
  Reg splat(Type scalar, Reg x);

  std::optional<Reg> saved_vscr_;
};

}  // namespace synth::codegen

// Instruction selection for the PPE. An integer is kept extended to 64 bits, and a float32 as a
// double.
#pragma once

#include "codegen/selector.hpp"
#include "synth/isa/ppc.hpp"

namespace synth::codegen {

class PpeSelector final : public Selector {
 public:
  using Selector::Selector;

 private:
  /// A quadword of the frame, through which values pass between register files.
  static constexpr int scratch = object::ppe_frame_header;

  // In ppe_control.cpp
  Instruction move(Reg to, Reg from) override;
  void write_channel(const kernel::WriteChannel& write) override;
  void jump(Label target) override { emit(ppc::b(target)); }
  void branch_unless(ValueId condition, Label target) override;
  void repeat(const kernel::Repeat& repeat) override;
  void begin_body() override;
  void end_body() override;
  [[nodiscard]] bool is_fused(const Value& value) const override {
    return value.op == Op::less && !value.type.is_vector();
  }
  [[nodiscard]] int condition_field() const;
  void branch_on_sign(Reg counter, bool positive, Label target);
  void set_counter(const kernel::Repeat& repeat);

  // In ppe_scalar.cpp
  Reg compute(const Value& value) override;
  Reg load_constant(const Value& value) override;
  Reg load_argument(Type type, int stack_offset) override;
  void store(const kernel::Store& store) override;
  Reg load(Type type, int offset, Reg base);
  void store(Type type, Reg value, int offset, Reg base);
  Reg load_integer(std::int64_t number);
  Reg add_constant(Reg x, std::int64_t number);
  Reg extend(Reg x, DType dtype);
  Reg compute_integer(const Value& value);
  Reg compute_float(const Value& value);
  Reg convert(const Value& value);
  Reg use_scratch();

  // In ppe_vector.cpp
  Reg compute_vector(const Value& value);
  Reg compute_vector_float(const Value& value);
  Reg multiply_vectors(const Value& value);
  Reg load_vector_constant(const Value& value);
  Reg splat(Type scalar, Reg x);

  std::optional<Reg> saved_vscr_;
};

}  // namespace synth::codegen

// Instruction selection: walks a lowered Tree, and asks the processor's subclass for instructions.
#pragma once

#include <map>
#include <memory>

#include "codegen/machine_code.hpp"
#include "codegen/raw_usage.hpp"
#include "object/abi.hpp"

namespace synth::codegen {

using kernel::Op;
using kernel::Value;
using kernel::ValueId;
using kernel::words_of;

class Selector {
 public:
  Selector(const kernel::Tree& tree, const RawUsage& raw);
  Selector(const Selector&) = delete;
  Selector& operator=(const Selector&) = delete;
  virtual ~Selector() = default;

  MachineCode run();

 protected:
  virtual Reg compute(const Value& value) = 0;
  virtual Reg load_constant(const Value& value) = 0;
  virtual Reg load_argument(Type type, int stack_offset) = 0;
  virtual Instruction move(Reg to, Reg from) = 0;
  virtual void store(const kernel::Store& store) = 0;
  virtual void write_channel(const kernel::WriteChannel& write) = 0;
  virtual void jump(Label target) = 0;
  virtual void branch_unless(ValueId condition, Label target) = 0;
  /// Calls `select(repeat.body)` once, between `enter_loop` and `leave_loop`.
  virtual void repeat(const kernel::Repeat& repeat) = 0;
  virtual void begin_body() {}
  virtual void end_body() {}
  /// Whether the value is computed where it is used, and not at its Define.
  [[nodiscard]] virtual bool is_fused(const Value& /*value*/) const { return false; }

  void select(kernel::BlockId block);
  void enter_loop() { ++depth_; }
  void leave_loop() { --depth_; }
  [[nodiscard]] bool has_inner_loop(kernel::BlockId block) const;
  [[nodiscard]] bool is_read(kernel::VariableId variable) const { return read_[variable]; }

  Item& emit(const Instruction& instruction);
  void bind(Label label);
  void copy(Reg to, Reg from) { emit(move(to, from)).is_move = true; }
  Reg fresh(isa::Kind kind) { return code.new_register({static_cast<int>(kind)}); }
  /// Emits an instruction whose first operand is its result, in a new register.
  template <isa::Slot Result, isa::Slot... Rest>
  Reg make(isa::Mnemonic<Result, Rest...> mnemonic, const auto&... operands) {
    const Reg result = fresh(Result.kind);
    emit(mnemonic(result, operands...));
    return result;
  }

  /// The register that holds a value. A constant is loaded ahead of the outermost loop.
  Reg reg(ValueId id);
  Reg constant(const Value& value);
  Reg constant(DType dtype, std::int64_t number);
  Reg constant_words(std::array<std::uint32_t, 4> words);
  /// The value, if it is an integer constant in the range with that number in every lane.
  [[nodiscard]] std::optional<std::int64_t> immediate(ValueId id, std::int64_t min,
                                                      std::int64_t max) const;
  [[noreturn]] void unsupported(const Value& value) const;
  [[noreturn]] void fail(const std::string& message) const;

  const kernel::Tree& tree;
  const RawUsage& raw;
  MachineCode code;

 private:
  void receive_arguments();
  void select(const kernel::Raw& run);
  void define(ValueId id);

  std::vector<bool> read_;       // by variable
  std::vector<bool> snapshots_;  // by value
  std::vector<Reg> registers_;   // by value
  std::map<std::pair<Op, std::int64_t>, Reg> arguments_;
  std::map<std::tuple<isa::Kind, DType, std::int64_t, kernel::Bytes>, Reg> constants_;
  std::vector<Item> nested_;  // the code of the current top-level loop or branch
  std::vector<Item>* output_ = &code.items;
  std::optional<Reg> result_;
  Label end_;
  Where where_;
  int depth_ = 0;
};

std::unique_ptr<Selector> make_ppe_selector(const kernel::Tree& tree, const RawUsage& raw);
std::unique_ptr<Selector> make_spu_selector(const kernel::Tree& tree, const RawUsage& raw);

}  // namespace synth::codegen

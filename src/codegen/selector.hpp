// Instruction selection: walks a lowered Tree, and asks the processor's subclass for instructions.
#pragma once

#include <map>
#include <memory>

#include "codegen/machine_code.hpp"
#include "codegen/value_uses.hpp"

namespace synth::codegen {

using kernel::none;
using kernel::Op;
using kernel::Value;
using kernel::ValueId;
using kernel::words_of;

constexpr auto by_size(int size, auto bytes, auto halfwords, auto words) {
  return size == 1 ? bytes : size == 2 ? halfwords : words;
}

/// For and_, or_ and xor_.
constexpr auto by_logic(Op op, auto both, auto either, auto differing) {
  return op == Op::and_ ? both : op == Op::or_ ? either : differing;
}

class Selector {
 public:
  explicit Selector(const kernel::Tree& tree);
  Selector(const Selector&) = delete;
  Selector& operator=(const Selector&) = delete;
  virtual ~Selector() = default;

  MachineCode run();

 protected:
  struct SubroutineCode {
    Label entry;
    Reg link{};  // where a call leaves the return address, on an SPU
  };

  /// May return an argument's register.
  virtual Reg compute(const Value& value) = 0;
  virtual Reg load_constant(const Value& value) = 0;
  virtual Reg load_argument(Type type, int stack_offset) = 0;
  /// Makes a narrow integer fill its register.
  virtual Reg extend(Reg x, DType dtype) = 0;
  virtual Instruction move(Reg to, Reg from) = 0;
  virtual Instruction jump_to(Label target) = 0;
  virtual void store(const kernel::Store& store) = 0;
  virtual void check(const kernel::Check& check) = 0;
  /// A WriteChannel or an Order.
  virtual void communicate(const kernel::Statement& statement) = 0;
  /// For a condition that is not a negation.
  virtual void branch_on(ValueId condition, bool wanted, Label target) = 0;
  /// Calls `select(repeat.body)` once, between `enter_loop` and `leave_loop`.
  virtual void repeat(const kernel::Repeat& repeat) = 0;
  /// The first returns the register that keeps the return address.
  virtual Reg enter_subroutine(SubroutineCode& subroutine) = 0;
  virtual void leave_subroutine(Reg return_address) = 0;
  virtual void call(const SubroutineCode& subroutine) = 0;
  virtual void begin_body() {}
  virtual void end_body() {}

  // In statements.cpp
  void select(kernel::BlockId block);
  /// Goes to the target if the condition is `wanted`.
  void branch(ValueId condition, bool wanted, Label target);
  void jump(Label target) { emit(jump_to(target)).flow = Flow::jump; }
  void enter_loop() { ++depth_; }
  void leave_loop() { --depth_; }

  /// Where instructions now go.
  std::vector<Item>& output() { return *output_; }
  Item& emit(const Instruction& instruction);
  void bind(Label label);
  void copy(Reg to, Reg from) { emit(move(to, from)).is_move = true; }
  Reg copy_of(Reg x);
  Reg fresh(isa::Kind kind) { return code.new_register({static_cast<int>(kind)}); }
  /// Emits an instruction whose first operand is its result, in a new register.
  template <const isa::FieldRef& Result, const isa::FieldRef&... Rest>
  Reg make(isa::Mnemonic<Result, Rest...> mnemonic, const auto&... operands) {
    const Reg result = fresh(Result.kind);
    emit(mnemonic(result, operands...));
    return result;
  }
  Reg compute_native(const Value& value);
  /// For the result of the value being computed: extends it only if some user needs that.
  Reg wrap(Reg x, DType dtype) { return high_bits_ ? extend(x, dtype) : x; }
  [[nodiscard]] bool needs_high_bits() const { return high_bits_; }
  /// For an integer that fills its register as its type asks.
  Reg extend_with_zeros(Reg x, DType dtype) {
    return is_signed(dtype) ? extend(x, integer_dtype(size_of(dtype), false)) : x;
  }
  /// Between two integer types that use a register in the same way.
  Reg convert_integer(Reg x, DType from, DType to);

  /// The register that holds a value. A constant is loaded ahead of the outermost loop.
  Reg reg(ValueId id);
  Reg constant(const Value& value);
  Reg constant(DType dtype, std::int64_t number);
  Reg constant_words(std::array<std::uint32_t, 4> words);
  /// The value, if it is an integer constant in the range with that number in every lane.
  [[nodiscard]] std::optional<std::int64_t> immediate(ValueId id, std::int64_t min,
                                                      std::int64_t max) const;
  /// Likewise, with the same bits read as a signed number.
  [[nodiscard]] std::optional<std::int64_t> signed_immediate(ValueId id, std::int64_t min,
                                                             std::int64_t max) const;
  [[noreturn]] static void unexpected(const Value& value);
  [[noreturn]] void fail(const std::string& message) const;

  const kernel::Tree& tree;
  const RawUsage& raw;
  const ValueUses uses;
  MachineCode code;

 private:
  void receive_arguments();
  void deliver_results();
  void define(ValueId id);

  // In statements.cpp
  void select(const kernel::Statement& statement);
  void select_raw(const kernel::Raw& run);
  /// Constants go ahead of each statement of this block.
  void select_outermost(kernel::BlockId block);
  void select_if(const kernel::If& branch);
  void select_seldom(const kernel::If& branch);
  void place_seldom_code();
  void select_while(const kernel::While& loop);
  void select_subroutine(const kernel::Subroutine& subroutine);
  void select_return(const kernel::Return& result, bool is_last);

  std::vector<Reg> registers_;  // by value
  std::map<std::pair<Op, std::int64_t>, Reg> arguments_;
  std::map<std::tuple<isa::Kind, DType, std::int64_t, kernel::Bytes>, Reg> constants_;
  std::map<int, SubroutineCode> subroutines_;
  std::vector<Item> nested_;  // the code of the current top-level loop or branch
  std::vector<Item> seldom_;  // what goes after that
  std::vector<Item>* output_ = &code.items;
  std::vector<Reg> results_;
  Label end_;
  Where where_;
  kernel::Space space_ = 0;
  int depth_ = 0;
  bool high_bits_ = true;
};

std::unique_ptr<Selector> make_ppe_selector(const kernel::Tree& tree);
std::unique_ptr<Selector> make_spu_selector(const kernel::Tree& tree);

}  // namespace synth::codegen

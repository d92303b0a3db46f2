// Instantiates the instruction semantics on the IR.
#include "semantics/instructions.hpp"

#include "jit/ir_machine.hpp"

namespace synth::jit {
namespace {

struct Translators {
  using Entry = void (*)(IrMachine&, const std::array<s32, isa::max_operands>&);

  template <auto Function, isa::Effects /*form*/>
  static constexpr Entry entry = semantics::invoke<Function, IrMachine>;
};

constexpr auto ppc_translators = semantics::entries<Isa::ppc, Translators, IrMachine>();
constexpr auto spu_translators = semantics::entries<Isa::spu, Translators, IrMachine>();

}  // namespace

IrMachine::Outcome IrMachine::translate(u64 address, u32 word) {
  const isa::Row* row = isa::decode(isa_, word);
  if (row == nullptr) return {.interpret = true};
  pc_ = address;
  form_ = row->effects;
  outcome_ = {};
  float_use.vmx |= row->unit == isa::Unit::vector_float && mode_.has_scalar_floats;
  const auto translator =
      isa_ == Isa::ppc ? ppc_translators[row->index()] : spu_translators[row->index()];
  translator(*this, row->extract(word));
  return outcome_;
}

}  // namespace synth::jit

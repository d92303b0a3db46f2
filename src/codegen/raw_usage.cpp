#include "codegen/raw_usage.hpp"

#include "object/abi.hpp"

namespace synth::codegen {
namespace {

namespace effect = isa::effect;
using isa::Kind;

/// The word with every symbol as its field's lowest value, which is enough to find its effects.
std::uint32_t sample_word(Instruction instruction) {
  for (std::size_t i = 0; i < instruction.row().arity; ++i) {
    if (instruction.is_symbol(i))
      instruction.resolve(i, std::max(0, instruction.row().fields[i]->layout.min));
  }
  return instruction.word();
}

/// The table gives a row's effects for any operands; these are the ones for this word.
isa::Effects narrowed_effects(const isa::Row& row,
                              const std::array<std::int32_t, isa::max_operands>& operands) {
  isa::Effects effects = row.effects;
  if ((effects & effect::conditional) == effect::conditional) {
    if ((operands[0] & 16) != 0) effects &= ~effect::uses_cr;
    if ((operands[0] & 4) != 0 && !row.name.starts_with("bcctr"))
      effects &= ~(effect::uses_ctr | effect::sets_ctr);
  }
  for (std::size_t i = 0; i < row.arity; ++i) {
    if (row.fields[i]->name != "SPR") continue;
    if (operands[i] != 8) effects &= ~(effect::uses_lr | effect::sets_lr);
    if (operands[i] != 9) effects &= ~(effect::uses_ctr | effect::sets_ctr);
  }
  return effects;
}

/// How many registers a string or multiple-word instruction may use.
int run_length(const Instruction& instruction) {
  if (instruction.row().name.ends_with("mw")) return 32 - instruction.operand(0);
  return instruction.row().name.ends_with('i') ? (instruction.operand(2) + 3) / 4 : 32;
}

/// The condition fields that an instruction names by a bit, by a mask or by being a record form.
unsigned implied_fields(const isa::Row& row, isa::Effects effects,
                        const std::array<std::int32_t, isa::max_operands>& operands) {
  if ((effects & effect::records) != 0)
    return row.is_vmx() ? 1 << 6 : (effects & effect::floating) != 0 ? 1 << 1 : 1;
  if ((effects & (effect::uses_cr | effect::sets_cr)) == 0) return 0;
  unsigned fields = 0;
  for (std::size_t i = 0; i < row.arity; ++i) {
    const std::string_view name = row.fields[i]->name;
    if (name == "BI" || name == "BT" || name == "BA" || name == "BB")
      fields |= 1U << operands[i] / 4;
    for (int field = 0; name.starts_with("FXM") && field < 8; ++field)
      fields |= ((operands[i] >> (7 - field)) & 1U) << field;
  }
  return fields;
}

}  // namespace

RawUsage::RawUsage(const kernel::Tree& tree) {
  for (const kernel::VariableInfo& variable : tree.variables) {
    if (variable.pinned == kernel::none) continue;
    const auto kind =
        static_cast<int>(object::register_kind(tree.isa, variable.type.dtype, variable.type.lanes));
    named[kind][variable.pinned] = written[kind][variable.pinned] = true;
  }
  for (const auto& [instruction, where] : tree.raw) {
    const isa::Row& row = instruction.row();
    for (std::size_t i = 0; i < row.arity; ++i) {
      const isa::Field& field = *row.fields[i];
      const int reg = instruction.operand(i);
      if (!isa::is_register(field.kind) || instruction.is_symbol(i) ||
          (field.role == isa::Role::read_or_zero && reg == 0))
        continue;
      named[static_cast<int>(field.kind)][reg] = true;
      written[static_cast<int>(field.kind)][reg] |= field.writes();
    }
    const isa::Row& base = row.base();
    if (tree.isa == Isa::spu || base.effects == effect::none) continue;
    // A run of registers may wrap around, and a system call may change every volatile one.
    const bool any_register = (base.effects & effect::multiple) != 0;
    for (int reg = 0; reg < (any_register ? 32 : base.name == "sc" ? 13 : 0); ++reg) {
      if (any_register && ((reg - instruction.operand(0)) & 31) >= run_length(instruction))
        continue;
      if (!any_register && (reg == 1 || reg == 2)) continue;
      named[static_cast<int>(Kind::gpr)][reg] = true;
      written[static_cast<int>(Kind::gpr)][reg] |= (base.effects & effect::stores) == 0;
    }
    const auto operands = base.extract(sample_word(instruction));
    const isa::Effects own = narrowed_effects(base, operands);
    effects |= own;
    const unsigned fields = implied_fields(base, own, operands);
    for (int field = 0; field < 8; ++field) {
      if (((fields >> field) & 1) == 0) continue;
      named[static_cast<int>(Kind::cr)][field] = true;
      written[static_cast<int>(Kind::cr)][field] |=
          (own & (effect::sets_cr | effect::records)) != 0;
    }
  }
}

}  // namespace synth::codegen

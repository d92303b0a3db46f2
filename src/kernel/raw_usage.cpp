#include "kernel/raw_usage.hpp"

namespace synth::kernel {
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

void RawUsage::add(const Instruction& instruction) {
  const isa::Row& row = instruction.row();
  for (std::size_t i = 0; i < row.arity; ++i) {
    const isa::Field& field = *row.fields[i];
    if (isa::is_register(field.kind) && !instruction.is_symbol(i))
      add(field.kind, instruction.operand(i), field.writes());
  }
  const isa::Row& base = row.base();
  // The other effects depend on the operands.
  constexpr isa::Effects fixed = effect::loads | effect::stores | effect::floating |
                                 effect::uses_vscr | effect::sets_vscr | effect::uses_xer |
                                 effect::sets_xer | effect::overflows | effect::records;
  marked_[isa::mark::of(row.isa, static_cast<int>(row.index()))] =
      !row.has_label && (base.effects & ~fixed) == 0;
  if (row.isa == Isa::spu || base.effects == effect::none) return;
  // A run of registers may wrap around, and a system call may change every volatile one.
  const bool any_register = (base.effects & effect::multiple) != 0;
  for (int reg = 0; reg < (any_register ? 32 : base.name == "sc" ? 13 : 0); ++reg) {
    if (any_register ? ((reg - instruction.operand(0)) & 31) < run_length(instruction)
                     : reg != 1 && reg != 2)
      add(Kind::gpr, reg, (base.effects & effect::stores) == 0);
  }
  const auto operands = base.extract(sample_word(instruction));
  const isa::Effects own = narrowed_effects(base, operands);
  effects |= own;
  const unsigned fields = implied_fields(base, own, operands);
  for (int field = 0; field < 8; ++field) {
    if (((fields >> field) & 1) != 0)
      add(Kind::cr, field, (own & (effect::sets_cr | effect::records)) != 0);
  }
}

}  // namespace synth::kernel

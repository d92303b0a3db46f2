// Checks operands against their fields, and encodes them.
#include "synth/isa/instruction.hpp"

#include <fmt/core.h>

#include "isa/syntax.hpp"
#include "isa/table.hpp"
#include "synth/support/error.hpp"

namespace synth {
namespace {

using isa::Field;
using isa::Kind;
using isa::Row;

[[noreturn]] void reject_value(const Row& row, std::size_t index, std::int64_t value) {
  const Field& field = *row.fields[index];
  const auto subject =
      fmt::format("{}: operand {} ({}) is {}", row.mnemonic(), index + 1, field.name, value);
  if (value < field.layout.min || value > field.layout.max) {
    throw SynthesisError(
        fmt::format("{}, outside {}..{}", subject, field.layout.min, field.layout.max));
  }
  throw SynthesisError(fmt::format("{}, not a multiple of {}", subject, field.layout.step));
}

[[noreturn]] void reject_kind(const Row& row, std::size_t index, Kind given) {
  throw TypeError(fmt::format("{}: operand {} ({}) must be {}, not {}", row.mnemonic(), index + 1,
                              row.fields[index]->name, isa::describe(row.fields[index]->kind),
                              isa::describe(given)));
}

/// A load with update that names one register twice has no defined result.
bool loads_into_its_base(const Instruction& instruction) {
  const Row& row = instruction.row();
  if ((row.effects & isa::effect::loads) == 0 || row.fields[0]->kind != Kind::gpr) return false;
  for (std::size_t i = 1; i < row.arity; ++i) {
    if (row.fields[i]->writes() && instruction.operand(i) == instruction.operand(0) &&
        instruction.is_symbol(i) == instruction.is_symbol(0)) {
      return true;
    }
  }
  return false;
}

}  // namespace

Instruction::Instruction(const Row& row, std::span<const isa::Operand> operands) : row_(&row) {
  const bool short_form = operands.size() < row.arity;
  std::size_t taken = 0;
  std::size_t wanted = 0;
  for (const Field* field : row.operands()) wanted += short_form && field->layout.optional ? 0 : 1;
  if (operands.size() != wanted) {
    throw TypeError(fmt::format("{} takes {} operands, not {}: {}", row.mnemonic(), row.arity,
                                operands.size(), isa::usage(row)));
  }
  for (std::size_t i = 0; i < row.arity; ++i) {
    if (short_form && row.fields[i]->layout.optional) continue;
    const isa::Operand& given = operands[taken++];
    if (given.kind != Kind::immediate && given.kind != row.fields[i]->kind) {
      reject_kind(row, i, given.kind);
    }
    if (given.owner == 0) {
      if (given.kind == Kind::label) throw SynthesisError("a label must come from label()");
      resolve(i, given.value);
      continue;
    }
    if (owner_ != 0 && owner_ != given.owner) {
      throw SynthesisError(row.mnemonic() + ": the operands belong to different streams");
    }
    owner_ = given.owner;
    symbols_ |= 1U << i;
    operands_[i] = static_cast<std::int32_t>(given.value);
  }
  if (loads_into_its_base(*this)) {
    throw SynthesisError(row.mnemonic() + ": the target and the updated base must differ");
  }
}

void Instruction::resolve(std::size_t index, std::int64_t value) {
  if (!row_->fields[index]->accepts(value)) reject_value(*row_, index, value);
  operands_[index] = static_cast<std::int32_t>(value);
  symbols_ &= ~(1U << index);
}

std::uint32_t Instruction::word() const {
  if (symbols_ != 0) {
    throw SynthesisError(str() + ": labels and variables have no encoding outside their stream");
  }
  std::uint32_t word = row_->encoding.bits;
  for (std::size_t i = 0; i < row_->arity; ++i) {
    word = row_->fields[i]->layout.insert(word, operands_[i]);
  }
  return word;
}

std::string Instruction::str() const {
  return isa::format(*row_, [&](std::size_t i) {
    const Field& field = *row_->fields[i];
    if (!is_symbol(i)) return isa::format_operand(field, operands_[i]);
    return fmt::format("<{} {}>", field.kind == Kind::label ? "label" : "variable", operands_[i]);
  });
}

}  // namespace synth

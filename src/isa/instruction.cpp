// Checks operands against their fields, and encodes them.
#include "synth/isa/instruction.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "isa/syntax.hpp"
#include "isa/table.hpp"
#include "support/plural.hpp"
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
  if (value % field.layout.step == 0) throw SynthesisError(subject + ", which is reserved");
  throw SynthesisError(fmt::format("{}, not a multiple of {}", subject, field.layout.step));
}

[[noreturn]] void reject_kind(const Row& row, std::size_t index, Kind given) {
  throw TypeError(fmt::format("{}: operand {} ({}) must be {}, not {}", row.mnemonic(), index + 1,
                              row.fields[index]->name, isa::describe(row.fields[index]->kind),
                              isa::describe(given)));
}

}  // namespace

Instruction::Instruction(const Row& row, std::span<const isa::Operand> operands) : row_(&row) {
  std::size_t taken = 0;
  if (operands.size() != row.arity &&
      (operands.size() > row.arity ||
       std::ranges::count(row.operands(), false, &Field::optional) > std::ssize(operands))) {
    throw TypeError(fmt::format("{} takes {}, not {}: {}", row.mnemonic(),
                                plural(row.arity, "operand"), operands.size(), isa::usage(row)));
  }
  for (std::size_t i = 0; i < row.arity; ++i) {
    if (!row.is_given(i, operands.size())) continue;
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
  if (symbols_ == 0 && row.overwrites_its_address(operands_)) {
    throw SynthesisError(row.mnemonic() + ": the target and the address registers must differ");
  }
}

void Instruction::resolve(std::size_t index, std::int64_t value) {
  if (!row_->fields[index]->accepts(value)) reject_value(*row_, index, value);
  operands_[index] = static_cast<std::int32_t>(value);
  symbols_ &= ~(1U << index);
  marks_ = {};
}

std::uint32_t Instruction::encode() const {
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

// An instruction without effects becomes a value like any other. The rest stay where they were
// written, as raw instructions on variables of their own.
#include "kernel/natives.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "isa/syntax.hpp"
#include "object/abi.hpp"
#include "support/plural.hpp"
#include "synth/support/error.hpp"

namespace synth::kernel {
namespace {

using isa::Kind;

class Application {
 public:
  Application(Recorder& r, const isa::Row& row, std::span<const Term> operands) : r_(r), row_(row) {
    if (row.isa != r.tree.isa)
      r.fail_type(row.mnemonic() + " is an instruction of the other processor");
    if (row.arity == 0 || !row.fields[0]->writes() ||
        std::ranges::count(row.operands(), Kind::cr, &isa::Field::kind) != 0 ||
        (row.base().effects & isa::effect::branches) != 0) {
      r.fail_type(row.mnemonic() + " has no result for an expression; use the stream's add");
    }
    const std::size_t first = row.fields[0]->reads() ? 0 : 1;
    if (operands.size() != row.arity - first) {
      r.fail_type(fmt::format("in an expression {} takes {}, not {}: {}", row.mnemonic(),
                              plural(row.arity - first, "operand"), operands.size(),
                              isa::usage(row)));
    }
    for (std::size_t i = first; i < row.arity; ++i) take(i, operands[i - first]);
  }

  ValueId make(std::optional<DType> dtype) {
    const Type type = result_type(dtype);
    constexpr isa::Effects harmless =
        isa::effect::floating | isa::effect::uses_vscr | isa::effect::sets_vscr;
    if ((row_.base().effects & ~harmless) != 0) return make_raw(type);
    Value value{.op = Op::native, .type = type, .number = static_cast<std::int64_t>(row_.index())};
    Immediates immediates{};
    std::size_t args = 0;
    std::size_t numbers = 0;
    for (std::size_t i = 0; i < row_.arity; ++i) {
      if (values_[i] != none) value.args[args++] = values_[i];
      if (!isa::is_register(row_.fields[i]->kind))
        immediates[numbers++] = static_cast<std::int32_t>(operands_[i].value);
    }
    value.bytes = std::bit_cast<Bytes>(immediates);
    (void)instruction();  // checks the ranges
    return r_.make(value);
  }

 private:
  [[nodiscard]] Kind kind_of(Type type) const {
    return object::register_kind(row_.isa, type.dtype, type.lanes);
  }

  [[nodiscard]] Instruction instruction() const {
    try {
      return {row_, std::span(operands_).first(row_.arity)};
    } catch (const SynthesisError& error) {
      r_.fail(error.what());
    }
  }

  void take(std::size_t i, const Term& term) {
    const Kind kind = row_.fields[i]->kind;
    if (!isa::is_register(kind)) {
      if (term.staged != nullptr || !is_integer(term.literal.dtype))
        r_.fail_type(fmt::format("{}: {} must be an integer literal", row_.mnemonic(),
                                 row_.fields[i]->name));
      operands_[i].value = term.literal.cast(DType::float64).as<double>() > 0x1p62
                               ? INT64_MAX
                               : term.literal.as<std::int64_t>();
      return;
    }
    ValueId value = r_.operand(term);
    const Type given = r_.type(value);
    // A number goes to every word of a vector register.
    if (given.weak && (kind == Kind::vr || kind == Kind::spu)) {
      const DType word = is_float(given.dtype) ? DType::float32
                         : term.staged == nullptr && !term.literal.fits(DType::int32)
                             ? DType::uint32
                             : DType::int32;
      value = r_.coerce(value, {word, 4});
      spread_[i] = true;
    }
    const Type type = r_.type(value);
    if (kind_of(type) != kind || (type.is_vector() && type.dtype != DType::boolean &&
                                  type.lanes * size_of(type.dtype) != 16)) {
      r_.fail_type(fmt::format("{}: {} must be the contents of {}, not {}", row_.mnemonic(),
                               row_.fields[i]->name, isa::describe(kind), type.str()));
    }
    values_[i] = value;
    operands_[i] = {kind, r_.tree.owner, 0};
  }

  [[nodiscard]] Type result_type(std::optional<DType> dtype) const {
    const Kind kind = row_.fields[0]->kind;
    bool is_vector = kind == Kind::vr;
    for (std::size_t i = 0; i < row_.arity; ++i) {
      if (values_[i] == none || spread_[i]) continue;
      const Type type = r_.type(values_[i]);
      is_vector |= type.is_vector();
      if (!dtype && kind_of(type) == kind && type.dtype != DType::boolean) dtype = type.dtype;
    }
    const DType chosen = dtype.value_or(kind == Kind::gpr   ? DType::int64
                                        : kind == Kind::fpr ? DType::float64
                                                            : DType::int32);
    const Type type{chosen, is_vector ? 16 / size_of(chosen) : 1};
    if (kind_of(type) != kind || chosen == DType::boolean)
      r_.fail_type(fmt::format("the result of {} cannot be {}", row_.mnemonic(), type.str()));
    return type;
  }

  ValueId make_raw(Type type) {
    for (std::size_t i = 0; i < row_.arity; ++i) {
      if (values_[i] != none) operands_[i].value = r_.variable(values_[i]);
    }
    if (values_[0] == none) {
      operands_[0] = {row_.fields[0]->kind, r_.tree.owner, std::ssize(r_.tree.variables)};
      r_.tree.variables.push_back({.type = type, .block = r_.block()});
    }
    const auto target = static_cast<VariableId>(operands_[0].value);
    r_.add_instruction(instruction(), r_.where);
    return r_.read(target);
  }

  Recorder& r_;
  const isa::Row& row_;
  std::array<ValueId, isa::max_operands> values_{none, none, none, none, none};
  std::array<isa::Operand, isa::max_operands> operands_{};
  std::array<bool, isa::max_operands> spread_{};
};

}  // namespace

ValueId apply_instruction(Recorder& r, const isa::Row& row, std::span<const Term> operands,
                          std::optional<DType> dtype) {
  return Application(r, row, operands).make(dtype);
}

}  // namespace synth::kernel

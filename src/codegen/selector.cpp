// The Selector's handling of arguments, results, constants and other values.
#include "codegen/selector.hpp"

#include <fmt/core.h>

#include <utility>

#include "object/abi.hpp"

namespace synth::codegen {

using namespace kernel;

Selector::Selector(const Tree& tree)
    : tree(tree),
      raw(tree.raw_usage),
      uses(tree),
      code{.isa = tree.isa, .owner = tree.owner, .labels = tree.labels},
      registers_(tree.values.size()),
      end_(code.new_label()) {
  code.items.reserve(tree.values.size() + tree.blocks[0].size() + 16);
  for (const VariableInfo& variable : tree.variables) {
    // Spill code would come between raw instructions.
    code.new_register({static_cast<int>(object::register_kind(tree.isa, variable.type.dtype,
                                                              variable.type.lanes)),
                       variable.pinned, !variable.named_by_raw_code});
  }
}

MachineCode Selector::run() {
  receive_arguments();
  begin_body();
  select_outermost(0);
  where_ = {};
  bind(end_);
  end_body();
  deliver_results();
  return std::move(code);
}

void Selector::fail(const std::string& message) const {
  throw SynthesisError(where_.prefix(message));
}

void Selector::unexpected(const Value& value) {
  throw std::logic_error(
      fmt::format("{} giving {} was not lowered", name_of(value.op), value.type.str()));
}

Item& Selector::emit(const Instruction& instruction) {
  return output_->emplace_back(Item{.instruction = instruction,
                                    .where = where_,
                                    .depth = output_ == &nested_ ? depth_ : 0,
                                    .space = space_});
}

void Selector::bind(Label label) { output_->push_back({.label = label.id, .depth = depth_}); }

Reg Selector::copy_of(Reg x) {
  const Reg result = fresh(x.kind);
  copy(result, x);
  return result;
}

void Selector::receive_arguments() {
  object::ArgumentPlaces places(tree.isa);
  const auto receive = [&](Op op, int number, DType dtype) {
    const object::ArgumentPlace place = places.next(dtype);
    arguments_[{op, number}] =
        place.reg < 0 ? load_argument({dtype}, place.stack_offset)
                      : copy_of(code.new_register({static_cast<int>(place.kind), place.reg}));
  };
  const DType size = object::size_dtype(tree.isa);
  for (const int index : tree.signature.passing_order()) {
    const object::Parameter& parameter = tree.signature.parameters[index];
    receive(Op::parameter, index, parameter.rank > 0 ? DType::int64 : parameter.dtype);
    for (int axis = 0; axis < parameter.rank; ++axis)
      receive(Op::extent, index * max_rank + axis, size);
  }
  if (!tree.signature.takes_rank) return;
  receive(Op::rank, 0, size);
  receive(Op::workers, 0, size);
  if (tree.signature.takes_workspace) receive(Op::workspace, 0, DType::int64);
}

void Selector::deliver_results() {
  std::vector<Reg> delivered;
  for (const Reg result : results_) {
    const int number = object::result_register(result.kind) + static_cast<int>(delivered.size());
    copy(delivered.emplace_back(code.new_register({static_cast<int>(result.kind), number})),
         result);
  }
  // These moves vanish, but keep the registers taken until the last is filled.
  for (const Reg result : delivered) copy(result, result);
}

Reg Selector::reg(ValueId id) {
  const Value& value = tree[id];
  if (value.op == Op::constant) return constant(value);
  return is_free(value.op) ? arguments_.at({value.op, value.number}) : registers_[id];
}

Reg Selector::constant(const Value& value) {
  // More than these would only be spilled, which is no cheaper than loading them in place.
  constexpr std::size_t most_hoisted = 128;
  // Vectors go by their bytes alone.
  const DType dtype = value.type.is_vector() ? DType::boolean : value.type.dtype;
  const std::tuple key{object::register_kind(tree.isa, dtype, value.type.lanes), dtype,
                       value.number, value.bytes};
  if (const auto it = constants_.find(key); it != constants_.end()) return it->second;
  if (constants_.size() >= most_hoisted) return load_constant(value);
  auto* const output = std::exchange(output_, &code.items);
  const Reg result = load_constant(value);
  output_ = output;
  return constants_[key] = result;
}

Reg Selector::constant(DType dtype, std::int64_t number) {
  return constant({.op = Op::constant, .type = {dtype}, .number = number});
}

Reg Selector::constant_words(std::array<std::uint32_t, 4> words) {
  Value value{Op::constant, {DType::uint32, 4}};
  for (int b = 0; b < 16; ++b)
    value.bytes[b] = static_cast<std::uint8_t>(words[b / 4] >> (24 - b % 4 * 8));
  return constant(value);
}

std::optional<std::int64_t> Selector::immediate(ValueId id, std::int64_t min,
                                                std::int64_t max) const {
  const auto lane = tree.uniform(id);
  if (!lane || is_float(lane->dtype)) return std::nullopt;
  const auto number = static_cast<std::int64_t>(lane->bits);
  return number >= min && number <= max ? std::optional(number) : std::nullopt;
}

std::optional<std::int64_t> Selector::signed_immediate(ValueId id, std::int64_t min,
                                                       std::int64_t max) const {
  const auto lane = tree.uniform(id);
  if (!lane || !is_integer(lane->dtype)) return std::nullopt;
  const auto number = lane->cast(integer_dtype(size_of(lane->dtype), true)).as<std::int64_t>();
  return number >= min && number <= max ? std::optional(number) : std::nullopt;
}

Reg Selector::convert_integer(Reg x, DType from, DType to) {
  const bool holds_all = from == DType::boolean ||
                         (size_of(from) < size_of(to) && (is_signed(to) || !is_signed(from)));
  return holds_all ? x : wrap(x, to);
}

Reg Selector::compute_native(const Value& value) {
  const isa::Row& row = isa::row_at(tree.isa, static_cast<int>(value.number));
  const Immediates immediates = std::bit_cast<Immediates>(value.bytes);
  std::array<Reg, isa::max_operands> operands{};
  std::size_t args = 0;
  std::size_t numbers = 0;
  operands[0] =
      row.fields[0]->reads() ? copy_of(reg(value.args[args++])) : fresh(row.fields[0]->kind);
  for (std::size_t i = 1; i < row.arity; ++i) {
    operands[i] = isa::is_register(row.fields[i]->kind) ? reg(value.args[args++])
                                                        : Reg{.value = immediates[numbers++]};
  }
  emit(Instruction(row, std::span(operands).first(row.arity)));
  return value.type.is_vector() ? operands[0] : wrap(operands[0], value.type.dtype);
}

void Selector::define(ValueId id) {
  const Value& value = tree[id];
  const ValueUses::Needs needs = uses.needs[id];
  high_bits_ = needs.high_bits;
  if (value.op != Op::read) {
    if (needs.data || !fuses_with_branch(tree, id)) registers_[id] = compute(value);
    return;
  }
  const VariableInfo& variable = tree.variables[value.number];
  const Reg own = code.symbol(static_cast<int>(value.number));
  registers_[id] = needs.snapshot ? copy_of(own) : own;
  // Raw instructions know nothing of the variable's type.
  if ((variable.named_by_raw_code || variable.pinned != none) && !value.type.is_vector())
    registers_[id] = wrap(registers_[id], value.type.dtype);
}

}  // namespace synth::codegen

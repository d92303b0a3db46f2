#include "codegen/selector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "codegen/snapshots.hpp"

namespace synth::codegen {

using namespace kernel;

Selector::Selector(const Tree& tree, const RawUsage& raw)
    : tree(tree),
      raw(raw),
      code{.isa = tree.isa, .owner = tree.owner, .labels = tree.labels},
      read_(tree.variables.size()),
      snapshots_(find_snapshots(tree)),
      registers_(tree.values.size()),
      end_(code.new_label()) {
  for (const VariableInfo& variable : tree.variables) {
    // Spill code would come between raw instructions.
    code.new_register({static_cast<int>(object::register_kind(tree.isa, variable.type.dtype,
                                                              variable.type.lanes)),
                       -1, !variable.named_by_raw_code});
  }
  for (const auto& block : tree.blocks) {
    for (const Statement& statement : block) {
      const auto* define = std::get_if<Define>(&statement.what);
      if (define != nullptr && tree[define->value].op == Op::read)
        read_[tree[define->value].number] = true;
    }
  }
}

MachineCode Selector::run() {
  receive_arguments();
  begin_body();
  select(0);
  bind(end_);
  end_body();
  if (result_) {
    copy(code.new_register(
             {static_cast<int>(result_->kind), object::result_register(result_->kind)}),
         *result_);
  }
  return std::move(code);
}

void Selector::fail(const std::string& message) const {
  throw SynthesisError(where_.prefix(message));
}

void Selector::unsupported(const Value& value) const {
  const Type operand = tree[value.args[0]].type;
  fail(fmt::format("{} of {}{} is not supported on {}", name_of(value.op), operand.str(),
                   value.op == Op::convert ? " to " + value.type.str() : "",
                   tree.isa == Isa::spu ? "an SPU" : "the PPE"));
}

Item& Selector::emit(const Instruction& instruction) {
  return output_->emplace_back(
      Item{.instruction = instruction, .where = where_, .depth = output_ == &nested_ ? depth_ : 0});
}

void Selector::bind(Label label) { output_->push_back({.label = label.id, .depth = depth_}); }

void Selector::receive_arguments() {
  object::ArgumentPlaces places(tree.isa);
  const auto receive = [&](Op op, int number, DType dtype) {
    const object::ArgumentPlace place = places.next(dtype);
    if (place.reg < 0) {
      arguments_[{op, number}] = load_argument({dtype}, place.stack_offset);
    } else {
      const Reg incoming = code.new_register({static_cast<int>(place.kind), place.reg});
      copy(arguments_[{op, number}] = fresh(place.kind), incoming);
    }
  };
  const DType size = object::size_dtype(tree.isa);
  for (const int index : tree.signature.passing_order()) {
    const object::Parameter& parameter = tree.signature.parameters[index];
    receive(Op::parameter, index, parameter.is_array ? DType::int64 : parameter.dtype);
    if (parameter.is_array) receive(Op::extent, index, size);
  }
  if (!tree.signature.takes_rank) return;
  receive(Op::rank, 0, size);
  receive(Op::workers, 0, size);
}

Reg Selector::reg(ValueId id) {
  const Value& value = tree[id];
  if (value.op == Op::constant) return constant(value);
  return is_free(value.op) ? arguments_.at({value.op, value.number}) : registers_[id];
}

Reg Selector::constant(const Value& value) {
  const DType dtype =
      value.type.is_vector() ? DType::boolean : value.type.dtype;  // vectors go by their bytes
  const std::tuple key{object::register_kind(tree.isa, dtype, value.type.lanes), dtype,
                       value.number, value.bytes};
  if (const auto it = constants_.find(key); it != constants_.end()) return it->second;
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
  const Value& value = tree[id];
  if (value.op != Op::constant || !is_integer(value.type.dtype)) return std::nullopt;
  std::int64_t number = value.number;
  if (value.type.is_vector()) {
    const int size = size_of(value.type.dtype);
    if (!std::equal(value.bytes.begin() + size, value.bytes.end(), value.bytes.begin()))
      return std::nullopt;
    std::uint64_t bits = 0;
    for (int b = 0; b < size; ++b) bits = bits << 8 | value.bytes[b];
    number = Scalar::from_bits(value.type.dtype, bits).as<std::int64_t>();
  }
  return number >= min && number <= max ? std::optional(number) : std::nullopt;
}

bool Selector::has_inner_loop(BlockId block) const {
  return std::ranges::any_of(tree.blocks[block], [&](const Statement& statement) {
    const auto* branch = std::get_if<If>(&statement.what);
    return std::holds_alternative<Repeat>(statement.what) ||
           (branch != nullptr && has_inner_loop(branch->body));
  });
}

void Selector::define(ValueId id) {
  const Value& value = tree[id];
  if (value.op != Op::read) {
    if (!is_fused(value)) registers_[id] = compute(value);
    return;
  }
  const Reg variable = code.symbol(static_cast<int>(value.number));
  registers_[id] = snapshots_[id] ? fresh(variable.kind) : variable;
  if (snapshots_[id]) copy(registers_[id], variable);
}

/// Among generated code, numeric displacements become labels so that liveness can follow them.
void Selector::select(const Raw& run) {
  std::map<int, Label> targets;
  const auto each_displacement = [&](int at, auto visit) {
    const Instruction& instruction = tree.raw[run.first + at].instruction;
    for (std::size_t i = 0; tree.is_generated() && i < instruction.row().arity; ++i) {
      if (instruction.row().fields[i]->role == isa::Role::relative && !instruction.is_symbol(i))
        visit(i, at + instruction.operand(i) / 4);
    }
  };
  for (int at = 0; at < run.count; ++at) {
    each_displacement(at, [&](std::size_t /*operand*/, int target) {
      targets.try_emplace(target, code.new_label());
    });
  }
  for (int at = 0; at <= run.count; ++at) {
    if (const auto it = targets.find(at); it != targets.end()) bind(it->second);
    if (at == run.count) break;
    where_ = tree.raw[run.first + at].where;
    Item& item = emit(tree.raw[run.first + at].instruction);
    item.raw = true;
    each_displacement(at, [&](std::size_t operand, int target) {
      item.instruction->rename(operand, targets[target].id);
    });
  }
}

void Selector::select(BlockId block) {
  for (const Statement& statement : tree.blocks[block]) {
    where_ = statement.where;
    if (block == 0) output_ = &nested_;
    std::visit(Overloaded{
                   [&](const Define& s) { define(s.value); },
                   [&](const Assign& s) { copy(code.symbol(s.variable), reg(s.value)); },
                   [&](const Store& s) { store(s); },
                   [&](const Raw& s) { select(s); },
                   [&](const Bind& s) {
                     bind({code.owner, s.label});
                   },
                   [&](const WriteChannel& s) { write_channel(s); },
                   [&](const Return& s) {
                     const Reg value = reg(s.value);
                     if (!result_) result_ = fresh(value.kind);
                     copy(*result_, value);
                     if (&statement != &tree.blocks[0].back()) jump(end_);
                   },
                   [&](const If& s) {
                     const Label after = code.new_label();
                     branch_unless(s.condition, after);
                     select(s.body);
                     bind(after);
                   },
                   [&](const Repeat& s) { repeat(s); },
                   [](const Loop& /*loop*/) { throw std::logic_error("a loop was not lowered"); },
               },
               statement.what);
    if (block != 0) continue;
    code.items.insert(code.items.end(), nested_.begin(), nested_.end());
    nested_.clear();
    constants_.clear();
    output_ = &code.items;
  }
}

}  // namespace synth::codegen

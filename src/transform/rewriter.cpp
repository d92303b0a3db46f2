#include "transform/rewriter.hpp"

#include <utility>

#include "isa/table.hpp"
#include "synth/support/error.hpp"

namespace synth::transform {
namespace {

/// Nested unrolling multiplies the size of a kernel; this stops it before memory runs out.
constexpr std::size_t max_statements = 10'000'000;

}  // namespace

Rewriter::Rewriter(const Tree& source)
    : source(source),
      b({.isa = source.isa,
         .owner = source.owner,
         .buffers_begin = source.buffers_begin,
         .signature = source.signature},
        true),
      values_(source.values.size(), none),
      variables_(source.variables.size(), none),
      labels_(source.labels) {
  b.tree.values.reserve(source.values.size() + 32);
}

Tree Rewriter::run() {
  copy(0);
  return std::move(b.tree);
}

void Rewriter::fail(const std::string& message) const {
  throw SynthesisError(b.where.prefix(message));
}

Node Rewriter::operator[](ValueId id) {
  if (values_[id] == none) {
    Value value = source[id];
    value.type.weak = false;
    values_[id] = b.declare(value);
  }
  return {b, values_[id]};
}

/// Each copy of a block gets variables of its own, made at their first assignment.
VariableId Rewriter::variable(VariableId id) {
  VariableId& copy = variables_[id];
  if (copy == none || !b.is_open(b.tree.variables[copy].block)) {
    copy = static_cast<VariableId>(b.tree.variables.size());
    b.tree.variables.push_back(source.variables[id]);
    b.tree.variables.back().block = b.block();
  }
  return copy;
}

ValueId Rewriter::define(const Value& value) {
  Value copy = value;
  copy.type.weak = false;
  for (ValueId& arg : copy.args) arg = mapped(arg);
  if (copy.op == Op::read) copy.number = variable(static_cast<VariableId>(copy.number));
  return b.make(copy);
}

void Rewriter::assign(const Assign& assign) {
  b.add(Assign{variable(assign.variable), mapped(assign.value)});
}

void Rewriter::store(const Store& store) {
  b.add(Store{mapped(store.address), mapped(store.index), mapped(store.value), store.offset});
}

void Rewriter::copy_loop(Loop loop, Node begin, Node end) {
  loop.begin = begin.id();
  loop.end = end.id();
  for (auto& array : loop.arrays) array.first = mapped(array.first);
  const BlockId body = std::exchange(loop.body, b.open());
  const auto redeclare = [&](ValueId& id) { id = values_[id] = b.declare(source[id]); };
  redeclare(loop.index);
  if (loop.buffer_extent != none) redeclare(loop.buffer_extent);
  for (Streamed& stream : loop.streams) {
    stream.array_address = mapped(stream.array_address);
    redeclare(stream.buffer_address);
  }
  copy(body);
  b.close();
  b.add(std::move(loop));
}

void Rewriter::copy(const Raw& run) {
  for (int at = run.first; at < run.first + run.count; ++at) {
    Instruction instruction = source.raw[at].instruction;
    for (std::size_t i = 0; i < instruction.row().arity; ++i) {
      if (!instruction.is_symbol(i)) continue;
      const bool is_label = instruction.row().fields[i]->kind == isa::Kind::label;
      instruction.rename(
          i, is_label ? labels_[instruction.operand(i)] : variable(instruction.operand(i)));
    }
    b.where = source.raw[at].where;
    b.add_raw(instruction);
  }
  statements_ += static_cast<std::size_t>(run.count);
}

BlockId Rewriter::copy_nested(BlockId block) {
  const BlockId nested = b.open();
  copy(block);
  b.close();
  return nested;
}

void Rewriter::copy(BlockId block) {
  const Where outer = b.where;
  statements_ += source.blocks[block].size() + 1;
  if (statements_ > max_statements)
    fail("the kernel has over 10 million statements once its loops are unrolled");
  for (const Statement& statement : source.blocks[block]) {
    if (const auto* bind = std::get_if<Bind>(&statement.what))
      labels_[bind->label] = b.tree.labels++;
  }
  for (const Statement& statement : source.blocks[block]) {
    b.where = statement.where;
    std::visit(Overloaded{
                   [&](const Define& s) { values_[s.value] = define(source[s.value]); },
                   [&](const Assign& s) { assign(s); },
                   [&](const Store& s) { store(s); },
                   [&](const Raw& s) { copy(s); },
                   [&](const Bind& s) { b.add(Bind{labels_[s.label]}); },
                   [&](const WriteChannel& s) {
                     b.add(WriteChannel{s.channel, mapped(s.value)});
                   },
                   [&](const Return& s) { b.add(Return{mapped(s.value)}); },
                   [&](const If& s) {
                     b.add(If{mapped(s.condition), copy_nested(s.body)});
                   },
                   [&](const Loop& s) { loop(s); },
                   [&](const Repeat& s) {
                     b.add(Repeat{variable(s.counter), s.step, copy_nested(s.body)});
                   },
               },
               statement.what);
  }
  b.where = outer;
}

}  // namespace synth::transform

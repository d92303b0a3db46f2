#include "transform/rewriter.hpp"

#include <utility>

#include "isa/table.hpp"
#include "synth/support/error.hpp"

namespace synth::transform {

Rewriter::Rewriter(const Tree& source, Facts facts)
    : source(source),
      b(std::move(facts), true),
      values_(source.values.size(), none),
      variables_(source.variables.size(), none),
      labels_(source.labels) {
  b.tree.values.reserve(source.values.size() + 32);
  b.tree.blocks[0].reserve(source.blocks[0].size() + 8);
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
    if (source.variables[id].block != 0) b.tree.variables.back().block = b.block();
  }
  return copy;
}

const std::vector<VariableId>& Rewriter::variable_parts(VariableId id, Type part, int count) {
  const VariableId first = variable(id);
  std::vector<VariableId>& all = parts_[first];
  b.tree.variables[first].type = part;
  if (all.empty()) all.push_back(first);
  while (std::ssize(all) < count) {
    all.push_back(static_cast<VariableId>(b.tree.variables.size()));
    b.tree.variables.push_back(b.tree.variables[first]);
  }
  return all;
}

Node Rewriter::span_of(const Loop& loop) {
  const Node begin = (*this)[loop.begin];
  const Node end = (*this)[loop.end];
  return loop.step > 0 ? end - begin : begin - end;
}

ValueId Rewriter::define(ValueId id) {
  Value copy = source[id];
  if (copy.op == Op::read) return b.read(variable(static_cast<VariableId>(copy.number)));
  copy.type.weak = false;
  for (ValueId& arg : copy.args) arg = mapped(arg);
  return b.make(copy);
}

void Rewriter::copy_loop(Loop loop, Node begin, Node end) {
  loop.begin = begin.id();
  loop.end = end.id();
  if (loop.stop != none) loop.stop = variable(loop.stop);
  for (Reduction& reduction : loop.reductions) reduction.variable = variable(reduction.variable);
  const BlockId body = std::exchange(loop.body, b.open());
  const auto redeclare = [&](ValueId& id) {
    if (id != none) id = values_[id] = b.declare(source[id]);
  };
  for (ValueId* id : {&loop.index, &loop.active, &loop.buffer_extent}) redeclare(*id);
  for (Streamed& stream : loop.streams) {
    stream.array_address = mapped(stream.array_address);
    redeclare(stream.buffer_address);
  }
  copy(body);
  b.close();
  b.add(std::move(loop));
}

void Rewriter::copy_raw(const Raw& run) {
  auto whole = source.raw.whole_in(run);
  for (int at = run.first; at < run.first + run.count; ++at) {
    b.where = source.raw.lines[at];
    if (whole.empty() || whole.front().index != at) {
      b.add_raw(source.raw.lines.word(at));
      continue;
    }
    Instruction instruction = whole.front().instruction;
    whole = whole.subspan(1);
    for (std::size_t i = 0; i < instruction.row().arity; ++i) {
      if (!instruction.is_symbol(i)) continue;
      const bool is_label = instruction.row().fields[i]->kind == isa::Kind::label;
      instruction.rename(
          i, is_label ? labels_[instruction.operand(i)] : variable(instruction.operand(i)));
    }
    b.add_raw(instruction);
  }
}

void Rewriter::copy_if(const If& branch) {
  const ValueId condition = mapped(branch.condition);
  // Raw instructions on the two sides of a branch must not come to look adjacent.
  if (const auto known = source.has_raw_branches ? std::nullopt : b.uniform(condition)) {
    const BlockId taken = known->bits != 0 ? branch.body : branch.otherwise;
    if (taken != none) copy(taken);
    return;
  }
  const BlockId body = copy_nested(branch.body);
  b.add(If{condition, body, copy_nested(branch.otherwise), branch.kind});
}

void Rewriter::rewrite(const Statement& statement) {
  std::visit(
      Overloaded{
          [&](const Assign& s) {
            b.add(Assign{variable(s.variable), mapped(s.value)});
          },
          [&](const StoreElement& s) {
            b.add(StoreElement{mapped(s.address), mapped(s.index), mapped(s.value), s.access});
          },
          [&](const Store& s) {
            b.add(
                Store{mapped(s.address), mapped(s.index), mapped(s.value), s.offset, s.lane_size});
          },
          [&](const Check& s) {
            b.add(Check{mapped(s.index), mapped(s.extent), s.message});
          },
          [&](const Raw& s) { copy_raw(s); },
          [&](const Bind& s) { b.add(Bind{labels_[s.label]}); },
          [&](const Jump& s) { b.add(Jump{labels_[s.label]}); },
          [&](const WriteChannel& s) {
            b.add(WriteChannel{s.channel, mapped(s.value)});
          },
          [&](const Return& s) { b.add(Return{{mapped(s.values[0])}}); },
          [&](const If& s) { copy_if(s); },
          [&](const While& s) { b.add(While{copy_nested(s.body)}); },
          [&](const Test& s) { b.add(Test{mapped(s.condition)}); },
          [&](const Subroutine& s) {
            b.add(Subroutine{s.number, copy_nested(s.body)});
          },
          [&](const For& s) { loop(source.loops[s.loop]); },
          [&](const Repeat& s) {
            b.add(Repeat{variable(s.counter), s.step, copy_nested(s.body), s.pipelines});
          },
          [&](const auto& s) { b.add(s); },
      },
      statement.what);
}

void Rewriter::copy(BlockId block) {
  const Where outer = b.where;
  for (const Statement& statement : source.blocks[block]) {
    if (const auto* bind = std::get_if<Bind>(&statement.what)) labels_[bind->label] = b.new_label();
  }
  for (const Statement& statement : source.blocks[block]) {
    b.where = statement.where;
    b.space = statement.space;
    if (const auto* made = std::get_if<Define>(&statement.what)) {
      values_[made->value] = define(made->value);
    } else {
      rewrite(statement);
    }
  }
  b.where = outer;
  b.space = 0;
}

bool is_innermost(const Tree& tree, const Loop& loop) {
  bool has_loop = false;
  tree.walk(loop.body,
            [&](const Statement& each) { has_loop |= std::holds_alternative<For>(each.what); });
  return !has_loop;
}

}  // namespace synth::transform

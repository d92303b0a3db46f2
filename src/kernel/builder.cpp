#include "kernel/builder.hpp"

#include <algorithm>
#include <cstring>

namespace synth::kernel {

std::size_t Builder::Hash::operator()(const Key& key) const {
  std::uint64_t hash = 0;
  for (const std::uint64_t word : key.words) hash = hash * 0x100000001B3 + word + (word >> 32);
  return hash;
}

Builder::Key Builder::key_of(const Value& value) {
  const auto pack = [](int high, int low) {
    return std::uint64_t{static_cast<std::uint32_t>(high)} << 32 | static_cast<std::uint32_t>(low);
  };
  const int kind =
      static_cast<int>(value.op) << 16 | static_cast<int>(value.type.dtype) << 8 | value.type.lanes;
  Key key{{0, 0, pack(kind, value.args[2]), pack(value.args[1], value.args[0]),
           static_cast<std::uint64_t>(value.number)}};
  std::memcpy(key.words.data(), value.bytes.data(), value.bytes.size());
  return key;
}

ValueId Builder::declare(Value value) {
  const auto id = static_cast<ValueId>(tree.values.size());
  if (optimise_ && is_free(value.op)) {
    if (const auto [entry, added] = known_.try_emplace(key_of(value), id); !added)
      return entry->second;
  }
  value.block = is_free(value.op) ? 0 : block();
  for (const ValueId arg : value.args) value.traits |= arg != none ? tree[arg].traits : 0;
  tree.values.push_back(value);
  return id;
}

ValueId Builder::constant(Scalar scalar) {
  return declare({.op = Op::constant,
                  .type = {scalar.dtype, 1, scalar.weak && !optimise_},
                  .number = static_cast<std::int64_t>(scalar.bits)});
}

ValueId Builder::constant(DType dtype, std::span<const Scalar> lanes) {
  const int size = size_of(dtype);
  const Type type{dtype, static_cast<int>(lanes.size())};
  if (type.lanes * size > 16) {
    Value joined{Op::shuffle,
                 type,
                 {constant(dtype, lanes.first(type.lanes / 2)),
                  constant(dtype, lanes.last(type.lanes / 2)), none}};
    for (int lane = 0; lane < type.lanes; ++lane) joined.bytes[lane] = lane;
    return make(joined);
  }
  Value value{Op::constant, type};
  for (int b = 0; b < type.lanes * size; ++b)
    value.bytes[b] =
        static_cast<std::uint8_t>(lanes[b / size].cast(dtype).bits >> 8 * (size - 1 - b % size));
  return declare(value);
}

ValueId Builder::place(const Value& value, BlockId home) {
  const ValueId id = declare(value);
  tree.values[id].block = home;
  tree.blocks[home].push_back({Define{id}, where});
  return id;
}

ValueId Builder::make(Value value) {
  const bool pure = is_pure(value.op);
  if (pure) {
    if (const ValueId folded = fold(value); folded != none) return folded;
    if (const ValueId expanded = expand ? expand(value) : none; expanded != none) return expanded;
  }
  if (value.op == Op::read_channel) first_load_ = static_cast<ValueId>(tree.values.size());
  if (!optimise_ || value.op == Op::read_channel) return place(value, block());
  BlockId home = pure ? 0 : block();
  for (const ValueId arg : value.args) {
    if (arg != none && depth(tree[arg].block) > depth(home)) home = tree[arg].block;
  }
  ValueId& known = known_.try_emplace(key_of(value), none).first->second;
  if (known == none || tree[known].block != home || known < blocks_[home].first_usable ||
      (!pure && known < first_load_))
    known = place(value, home);
  return known;
}

VariableId Builder::variable(ValueId initial) {
  const auto id = static_cast<VariableId>(tree.variables.size());
  tree.variables.push_back({.type = {type(initial).dtype, type(initial).lanes},
                            .block = block(),
                            .traits = tree[initial].traits});
  add(Assign{id, initial});
  return id;
}

ValueId Builder::read(VariableId variable, BlockId home) {
  if (home == none) home = block();
  const VariableInfo& info = tree.variables[variable];
  last_read_.resize(tree.variables.size(), none);
  ValueId& last = last_read_[variable];
  if (!optimise_ || last < first_read_ || tree[last].block != home || info.pinned != none) {
    last =
        place({.op = Op::read, .type = info.type, .number = variable, .traits = info.traits}, home);
  }
  return last;
}

void Builder::add(decltype(Statement::what) what) {
  const auto now = static_cast<ValueId>(tree.values.size());
  const auto changes = [&](VariableId variable) {
    if (variable < std::ssize(last_read_)) last_read_[variable] = none;
  };
  std::visit(
      Overloaded{
          [&](const Assign& s) { changes(s.variable); },
          [&](const Repeat& s) { changes(s.counter); },
          [&](const Bind& /*s*/) {
            blocks_[block()].first_usable = first_read_ = first_load_ = now;
          },
          [&](const Raw& /*s*/) { first_read_ = first_load_ = now; },
          [&](const Call& /*s*/) { first_read_ = first_load_ = now; },
          [](const Check& /*s*/) {
          },  // A read that left the second branch now stands before what the first one assigns.
          [&](const If& s) { first_read_ = s.otherwise != none ? now : first_read_; },
          [&](const auto& /*s*/) { first_load_ = now; }},
      what);
  tree.blocks[block()].push_back({std::move(what), where});
}

void Builder::add(Loop loop) {
  tree.loops.push_back(std::move(loop));
  add(For{static_cast<int>(tree.loops.size()) - 1});
}

int Builder::add_raw(const Instruction& instruction) {
  const int index = static_cast<int>(tree.raw.size());
  tree.raw.push_back({instruction, where});
  std::vector<Statement>& statements = tree.blocks[block()];
  Raw* run = statements.empty() ? nullptr : std::get_if<Raw>(&statements.back().what);
  if (run != nullptr && run->first + run->count == index) {
    run->count += 1;
  } else {
    add(Raw{index, 1});
  }
  return index;
}

BlockId Builder::open() {
  blocks_.push_back({static_cast<int>(open_.size())});
  open_.push_back(static_cast<BlockId>(tree.blocks.size()));
  tree.blocks.emplace_back();
  return block();
}

}  // namespace synth::kernel

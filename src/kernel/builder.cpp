#include "kernel/builder.hpp"

#include <algorithm>
#include <utility>

#include "kernel/node.hpp"
#include "support/bytes.hpp"

namespace synth::kernel {
namespace {

/// More would only be spilled, and make the time for allocating registers quadratic.
constexpr int most_hoisted = 512;

std::uint64_t hash_of(const Value& value) {
  const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(value.bytes);
  std::uint64_t hash =
      static_cast<int>(value.op) << 16 | static_cast<int>(value.type.dtype) << 8 | value.type.lanes;
  const auto mix = [&](std::uint64_t part) {
    hash = std::rotl((hash ^ part) * 0x9E3779B97F4A7C15, 29);
  };
  for (const ValueId arg : value.args) mix(arg);
  for (const std::uint64_t part :
       {low, high, static_cast<std::uint64_t>(value.number), std::uint64_t{0}})
    mix(part);
  return hash;
}

/// A bound on an integer's lanes. One that may be negative has none.
std::uint64_t largest(const Tree& tree, ValueId id, int depth = 0) {
  constexpr std::uint64_t unbounded = UINT64_MAX;
  const Value& value = tree[id];
  const DType dtype = value.type.dtype;
  if (const auto number = tree.uniform(id)) return number->bits;
  if (!is_integer(dtype) || depth > 4) return dtype == DType::boolean ? 1 : unbounded;
  const auto of = [&](int arg) { return largest(tree, value.args[arg], depth + 1); };
  const std::uint64_t top = unbounded >> (64 - 8 * size_of(dtype) + (is_signed(dtype) ? 1 : 0));
  std::uint64_t bound = unbounded;
  if (value.op == Op::and_) bound = std::min(of(0), of(1));
  if (value.op == Op::convert || value.op == Op::extract) bound = of(0);
  return bound <= top ? bound : is_signed(dtype) ? unbounded : top;
}

bool are_equal(const Value& a, const Value& b) {
  return a.op == b.op && a.args == b.args && a.number == b.number && a.type.dtype == b.type.dtype &&
         a.type.lanes == b.type.lanes && a.bytes == b.bytes;
}

}  // namespace

ValueId& Builder::find(const Value& value) {
  const auto search = [&](const Value& wanted) -> ValueId& {
    for (std::uint64_t at = hash_of(wanted);; ++at) {
      ValueId& entry = known_[at & (known_.size() - 1)];
      if (entry == none || are_equal(tree[entry], wanted)) return entry;
    }
  };
  if (2 * known_count_ >= known_.size()) {
    const std::size_t size =
        std::bit_ceil(std::max(4 * known_count_, 2 * tree.values.capacity()) + 16);
    for (const ValueId id : std::exchange(known_, std::vector(size, none))) {
      if (id != none) search(tree[id]) = id;
    }
  }
  ValueId& entry = search(value);
  known_count_ += entry == none ? 1 : 0;
  return entry;
}

ValueId Builder::declare(Value value) {
  const auto id = static_cast<ValueId>(tree.values.size());
  if (optimise_ && is_free(value.op)) {
    ValueId& known = find(value);
    if (known != none) return known;
    known = id;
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
  for (std::size_t lane = 0; lane < lanes.size(); ++lane)
    write_bytes(&value.bytes[lane * size], size, std::endian::big, lanes[lane].cast(dtype).bits);
  return declare(value);
}

ValueId Builder::place(const Value& value, BlockId home) {
  const ValueId id = declare(value);
  tree.values[id].block = home;
  open_run_ = nullptr;
  tree.blocks[home].push_back({Define{id}, where, space});
  return id;
}

ValueId Builder::make(Value value) {
  const bool pure = is_pure(value.op);
  if (pure) {
    if (const ValueId folded = fold(value); folded != none) return folded;
    if (const ValueId expanded = expand ? expand(value) : none; expanded != none) return expanded;
  }
  if (has_effect(value.op)) first_load_ = static_cast<ValueId>(tree.values.size());
  if (!optimise_ || has_effect(value.op)) return place(value, block());
  BlockId home = pure ? 0 : block();
  for (const ValueId arg : value.args) {
    if (arg != none && depth(tree[arg].block) > depth(home)) home = tree[arg].block;
  }
  ValueId& known = find(value);
  if (known != none) {
    const BlockId made_in = tree[known].block;
    if (known >= blocks_[made_in].first_usable &&
        (pure ? is_open(made_in) : made_in == home && known >= first_load_))
      return known;
  }
  if (home != block() && ++blocks_[home].hoisted > most_hoisted) home = block();
  return known = place(value, home);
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

bool Builder::always_holds(ValueId index, ValueId extent) const {
  const auto limit = uniform(extent);
  return limit && largest(tree, index) < limit->bits;
}

void Builder::add(decltype(Statement::what) what) {
  if (const auto* check = std::get_if<Check>(&what);
      check != nullptr && always_holds(check->index, check->extent))
    return;
  const auto now = static_cast<ValueId>(tree.values.size());
  const auto changes = [&](VariableId variable) {
    if (variable < std::ssize(last_read_)) last_read_[variable] = none;
  };
  std::visit(
      Overloaded{[&](const Assign& s) { changes(s.variable); },
                 [&](const Repeat& s) { changes(s.counter); },
                 [&](const Bind& /*s*/) {
                   blocks_[block()].first_usable = first_read_ = first_load_ = now;
                 },
                 [&](const Raw& /*s*/) { first_read_ = first_load_ = now; },
                 [&](const Call& /*s*/) { first_read_ = first_load_ = now; },
                 [](const Check& /*s*/) {},
                 // A read that left the second branch now stands before what the first one assigns.
                 [&](const If& s) { first_read_ = s.otherwise != none ? now : first_read_; },
                 [&](const auto& /*s*/) { first_load_ = now; }},
      what);
  open_run_ = nullptr;
  tree.blocks[block()].push_back({std::move(what), where, space});
}

void Builder::add(Loop loop) {
  tree.loops.push_back(std::move(loop));
  add(For{static_cast<int>(tree.loops.size()) - 1});
}

void Builder::check(Node index, Node extent, std::string message, std::string array) {
  if (always_holds(index.id(), extent.id())) return;
  tree.messages.push_back({std::move(message), std::move(array)});
  add(Check{index.id(), extent.id(), static_cast<int>(tree.messages.size()) - 1});
}

int Builder::add_raw(std::uint32_t word) {
  if (open_run_ == nullptr) {
    add(Raw{tree.raw.size(), 0});
    open_run_ = &std::get<Raw>(tree.blocks[block()].back().what);
  }
  ++open_run_->count;
  tree.raw.lines.add(where, word);
  return tree.raw.size() - 1;
}

BlockId Builder::open() {
  open_run_ = nullptr;
  blocks_[block()].hoisted = 0;
  blocks_.push_back({static_cast<int>(open_.size())});
  open_.push_back(static_cast<BlockId>(tree.blocks.size()));
  tree.blocks.emplace_back();
  return block();
}

}  // namespace synth::kernel

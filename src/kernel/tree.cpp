#include "kernel/tree.hpp"

#include <algorithm>

namespace synth::kernel {

std::string_view name_of(Op op) {
  constexpr std::array names{"addition",    "subtraction", "multiplication",
                             "division",    "a remainder", "floor division",
                             "a remainder", "vmadd",       "negation",
                             "abs",         "vmin",        "vmax",
                             "sqrt",        "exp",         "log",
                             "&",           "|",           "^",
                             "popcount",    "<<",          ">>"};
  const auto index = static_cast<std::size_t>(op) - static_cast<std::size_t>(Op::add);
  return index < names.size() ? names[index] : "an operation";
}

std::array<BlockId, 2> Tree::children(const Statement& statement) const {
  using Pair = std::array<BlockId, 2>;
  return std::visit(Overloaded{[](const If& s) {
                                 return Pair{s.body, s.otherwise};
                               },
                               [&](const For& s) {
                                 return Pair{loops[s.loop].body, none};
                               },
                               [](const auto& s) {
                                 if constexpr (requires { s.body; }) return Pair{s.body, none};
                                 return Pair{none, none};
                               }},
                    statement.what);
}

std::array<ValueId, 8> Tree::operands(const Statement& statement) const {
  std::array<ValueId, 8> used{};
  used.fill(none);
  const auto take = [&](std::initializer_list<ValueId> ids) {
    std::ranges::copy(ids, used.begin());
  };
  std::visit(
      Overloaded{[&](const Define& s) { std::ranges::copy(values[s.value].args, used.begin()); },
                 [&](const Assign& s) { take({s.value}); },
                 [&](const StoreElement& s) {
                   take({s.address, s.index, s.value});
                 },
                 [&](const Store& s) {
                   take({s.address, s.index, s.value});
                 },
                 [&](const Check& s) {
                   take({s.index, s.extent});
                 },
                 [&](const WriteChannel& s) { take({s.value}); },
                 [&](const Return& s) { std::ranges::copy(s.values, used.begin()); },
                 [&](const If& s) { take({s.condition}); },
                 [&](const Test& s) { take({s.condition}); },
                 [&](const For& s) {
                   take({loops[s.loop].begin, loops[s.loop].end});
                 },
                 [](const auto& /*other*/) {}},
      statement.what);
  return used;
}

std::optional<Scalar> Tree::uniform(ValueId id) const {
  const Value& value = values[id];
  if (value.op == Op::splat) return uniform(value.args[0]);
  if (value.op != Op::constant) return std::nullopt;
  if (!value.type.is_vector()) return value.scalar();
  const int size = size_of(value.type.dtype);
  if (!std::equal(value.bytes.begin() + size, value.bytes.begin() + size * value.type.lanes,
                  value.bytes.begin()))
    return std::nullopt;
  std::uint64_t bits = 0;
  for (int b = 0; b < size; ++b) bits = bits << 8 | value.bytes[b];
  return Scalar::from_bits(value.type.dtype, bits);
}

}  // namespace synth::kernel

#include "kernel/tree.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "support/bytes.hpp"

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

std::pair<ValueId, int> Tree::origin(const Value& shuffle, int lane) const {
  const int count = values[shuffle.args[0]].type.lanes;
  const int picked = shuffle.bytes[lane];
  return picked < count ? std::pair(shuffle.args[0], picked)
                        : std::pair(shuffle.args[1], picked - count);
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
  return Scalar::from_bits(value.type.dtype,
                           read_bytes(value.bytes.data(), size, std::endian::big));
}

std::map<int, const Statement*> Tree::callees(const Statement& statement) const {
  std::set<int> called;
  const auto note = [&](const Statement& each) {
    if (const auto* call = std::get_if<Call>(&each.what)) called.insert(call->subroutine);
  };
  walk(statement, note);
  // A subroutine calls only earlier ones.
  std::map<int, const Statement*> found;
  for (auto each = blocks[0].rbegin(); !called.empty() && each != blocks[0].rend(); ++each) {
    const auto* subroutine = std::get_if<Subroutine>(&each->what);
    if (subroutine == nullptr || called.erase(subroutine->number) == 0) continue;
    found[subroutine->number] = &*each;
    walk(*each, note);
  }
  return found;
}

Space Facts::add_space(SpaceInfo info) {
  if (first_array_space + spaces.size() > std::numeric_limits<Space>::max()) return 0;
  spaces.push_back(std::move(info));
  return static_cast<Space>(first_array_space + spaces.size() - 1);
}

const SpaceInfo& Facts::space(Space id) const {
  static const SpaceInfo unknown{"?", none - 1};
  return id >= first_array_space ? spaces[id - first_array_space] : unknown;
}

void Facts::remark(Where where, std::string text, bool is_warning) {
  constexpr std::size_t most = 1000;
  const auto is_same = [&](const object::Remark& other) {
    return other.where.line == where.line && other.text == text;
  };
  if (remarks.size() < most && std::ranges::none_of(remarks, is_same))
    remarks.push_back({where, std::move(text), is_warning});
}

}  // namespace synth::kernel

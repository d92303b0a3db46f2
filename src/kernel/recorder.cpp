#include "kernel/recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "kernel/promotion.hpp"
#include "kernel/reductions.hpp"
#include "object/abi.hpp"

namespace synth::kernel {
namespace {

isa::Owner next_owner() {
  static std::atomic<isa::Owner> last = 0;
  return ++last;
}

}  // namespace

Recorder::Recorder(Isa isa) : Builder({isa, next_owner()}, false) {}

void Recorder::fail(const std::string& message) const {
  throw SynthesisError(where.prefix(message));
}

void Recorder::fail_type(const std::string& message) const {
  throw TypeError(where.prefix(message));
}

void Recorder::check_in_scope(BlockId block, std::string_view what) const {
  if (is_open(block)) return;
  fail(fmt::format(
      "this {} was made inside a synthetic loop or branch that has ended; to carry a "
      "value out, make a variable before it and assign to that (in Python, with `.v =`)",
      what));
}

Scope* Recorder::find_scope(const std::function<bool(const Scope&)>& matches) {
  const auto found = std::find_if(scopes.rbegin(), scopes.rend(), matches);
  return found == scopes.rend() ? nullptr : &*found;
}

ValueId Recorder::operand(const Term& term) {
  if (term.staged == nullptr) {
    Scalar literal = term.literal;
    if (literal.weak && literal.dtype != DType::boolean &&
        (is_float(literal.dtype) || literal.fits(DType::int64))) {
      literal = literal.cast(is_float(literal.dtype) ? DType::float64 : DType::int64);
      literal.weak = true;
    }
    return constant(literal);
  }
  if (term.staged->handle().recorder.get() != this) fail("this value belongs to another stream");
  const ValueId id = term.staged->read(where).handle().id;
  check_in_scope(tree[id].block, "value");
  return use(id);
}

std::vector<ValueId> Recorder::operands(std::span<const Term> terms) {
  std::vector<ValueId> values;
  for (const Term& term : terms) values.push_back(operand(term));
  return values;
}

ValueId Recorder::use(ValueId value) {
  uses_.resize(tree.values.size());
  ++uses_[value];
  return value;
}

ValueId Recorder::offer(ValueId value) {
  // An operation that changed nothing has not used its operand.
  if (uses(value) > 0) --uses_[value];
  offered_.emplace_back(value, where);
  return value;
}

std::vector<Where> Recorder::take_unused() {
  std::vector<Where> places;
  for (const auto& [value, place] : std::exchange(offered_, {})) {
    if (uses(value) == 0 && (places.empty() || places.back().line != place.line))
      places.push_back(place);
  }
  return places;
}

ValueId Recorder::coerce(ValueId value, Type to) {
  const Type from = type(value);
  if (from == to) return value;
  if (from.is_vector() && from.lanes != to.lanes) {
    fail(fmt::format("{} does not fit {}{}", from.str(), to.str(),
                     to.is_vector() ? "" : "; combine its lanes first, as reduce_add does"));
  }
  if (!can_assign(from, to.dtype))
    fail(fmt::format("{} does not fit {}; convert it with astype", from.str(), to.str()));
  if (from.weak && is_constant(value) && !tree[value].scalar().fits(to.dtype)) {
    fail(fmt::format("{} does not fit {}; use a wider type, or astype", tree[value].scalar().str(),
                     name_of(to.dtype)));
  }
  const Node converted(*this,
                       make({Op::convert, {to.dtype, from.lanes, to.weak}, {value, none, none}}));
  return converted.broadcast(to.lanes).id();
}

std::optional<Node> Recorder::active_lanes(int lanes, BlockId outside) {
  std::optional<Node> mask;
  for (const Scope& scope : scopes) {
    if (scope.loop.active == none || scope.loop.step != lanes ||
        depth(scope.body) <= depth(outside))
      continue;
    const Node count(*this, scope.loop.active);
    // Lanes as wide as those of one register suit most users of the mask.
    const Node counts = count.as(integer_dtype(std::min(16 / lanes, 4), true)).splat(lanes);
    const Node own = count.is(lanes).select(Node::of(*this, DType::boolean, 1).splat(lanes),
                                            counts.lane_numbers() < counts);
    mask = mask ? *mask & own : own;
  }
  return mask;
}

ValueId Recorder::read_variable(VariableId variable) {
  const BlockId home = tree.variables[variable].block;
  check_in_scope(home, "variable");
  const ValueId value = read(variable);
  for (Scope& scope : scopes) {
    if (scope.loop.parallel && depth(scope.body) > depth(home)) scope.reads.push_back(value);
  }
  return value;
}

void Recorder::assign(VariableId variable, ValueId value) {
  const VariableInfo info = tree.variables[variable];
  check_in_scope(info.block, "variable");
  Node result(*this, coerce(value, info.type));
  std::uint8_t traits = tree[result.id()].traits;
  for (Scope& scope : scopes) {
    if (depth(scope.body) <= depth(info.block)) continue;
    if (scope.kind == Scope::Kind::subroutine)
      fail("a subroutine cannot assign to a variable made outside it; return the value");
    traits |= scope.differs ? trait::worker : 0;
    if (scope.loop.active != none) traits &= ~trait::lanes;
    if (!scope.loop.parallel) continue;
    note_update(*this, scope, variable, result.id());
    traits = 0;  // every worker ends with the total
    break;
  }
  if (const auto active =
          info.type.is_vector() ? active_lanes(info.type.lanes, info.block) : std::nullopt) {
    result = active->select(result, {*this, read(variable)});
  }
  tree.variables[variable].traits |= traits;
  add(Assign{variable, result.id()});
}

int Recorder::add_parameter(object::Parameter parameter) {
  auto& parameters = tree.signature.parameters;
  if (parameter.name.empty()) fail("a parameter needs a name");
  if (std::ranges::any_of(parameters,
                          [&](const auto& other) { return other.name == parameter.name; })) {
    fail(fmt::format("there is a parameter named '{}' already", parameter.name));
  }
  parameters.push_back(std::move(parameter));
  return static_cast<int>(parameters.size()) - 1;
}

Node Recorder::worker_value(Op op) {
  tree.signature.takes_rank = true;
  return {*this,
          declare({.op = op,
                   .type = {object::size_dtype(tree.isa)},
                   .traits = static_cast<std::uint8_t>(op == Op::rank ? trait::worker : 0)})};
}

}  // namespace synth::kernel

// VMX has no float64, and the PPE passes a lane to or from a vector only through memory. So a
// vector of doubles becomes scalars, with what is compared or converted from it, for as long as its
// users allow.
#include <algorithm>
#include <unordered_map>

#include "transform/passes.hpp"
#include "transform/rewriter.hpp"

namespace synth::transform {
namespace {

class DoubleSplitter : public Rewriter {
  using Rewriter::Rewriter;

  Node lane(ValueId id, int index) {
    const auto found = lanes_.find(id);
    return found != lanes_.end() ? found->second[index] : (*this)[id].lane(index);
  }

  /// For a user that takes whole vectors.
  void rejoin(std::span<const ValueId> operands) {
    for (const ValueId id : operands) {
      if (!lanes_.contains(id)) continue;
      replace(id, join_lanes(source[id].type.lanes, [&](int i) { return lane(id, i); }));
    }
  }

  /// A raw instruction needs its variable in a vector register.
  [[nodiscard]] bool is_split(VariableId id) const {
    const VariableInfo& variable = source.variables[id];
    return source.keeps_in_scalars(variable.type) && !variable.named_by_raw_code &&
           variable.pinned == none;
  }

  [[nodiscard]] bool is_split(const Value& value) const {
    if (!value.type.is_vector()) return false;
    if (value.op == Op::read) return is_split(static_cast<VariableId>(value.number));
    // The remainders are too long to repeat for each lane.
    if (value.op < Op::add || (value.op >= Op::rem && value.op <= Op::floor_mod) ||
        value.op == Op::view || value.op > Op::shuffle)
      return false;
    const auto is_vector_mask = [&](ValueId arg) {
      return arg != none && !lanes_.contains(arg) && !source.uniform(arg);
    };
    return source.keeps_in_scalars(value.type) ||
           source.keeps_in_scalars(source[value.args[0]].type) ||
           (is_bitwise(value.op) && value.type.dtype == DType::boolean &&
            std::ranges::none_of(value.args, is_vector_mask));
  }

  Node compute_lane(Value value, int index) {
    if (value.op == Op::read)
      return {b, b.read(cells(static_cast<VariableId>(value.number))[index])};
    if (value.op == Op::splat) return (*this)[value.args[0]];
    if (value.op == Op::shuffle) {
      const auto [from, picked] = source.origin(value, index);
      return lane(from, picked);
    }
    for (ValueId& arg : value.args) arg = arg != none ? lane(arg, index).id() : none;
    value.type = {value.type.dtype};
    return {b, b.make(value)};
  }

  const std::vector<VariableId>& cells(VariableId id) {
    return variable_parts(id, {DType::float64}, source.variables[id].type.lanes);
  }

  ValueId define(ValueId id) override {
    const Value& value = source[id];
    if (value.op == Op::extract) return lane(value.args[0], static_cast<int>(value.number)).id();
    if (!is_split(value)) {
      rejoin(value.args);
      return Rewriter::define(id);
    }
    std::vector<Node> lanes;
    lanes.reserve(value.type.lanes);
    for (int i = 0; i < value.type.lanes; ++i) lanes.push_back(compute_lane(value, i));
    lanes_.insert_or_assign(id, std::move(lanes));
    return none;
  }

  void rewrite(const Statement& statement) override {
    const auto* assign = std::get_if<Assign>(&statement.what);
    if (assign == nullptr || !is_split(assign->variable)) {
      rejoin(source.operands(statement));
      return Rewriter::rewrite(statement);
    }
    for (int i = 0; const VariableId cell : cells(assign->variable))
      b.add(Assign{cell, lane(assign->value, i++).id()});
  }

  std::unordered_map<ValueId, std::vector<Node>> lanes_;
};

}  // namespace

Tree split_doubles(const Tree& tree) { return DoubleSplitter(tree).run(); }

}  // namespace synth::transform

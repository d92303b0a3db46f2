// Runs the rules of synthesis/ on every value as it is made.
#include <algorithm>

#include "transform/passes.hpp"
#include "transform/rewriter.hpp"
#include "transform/synthesis/rules.hpp"

namespace synth::transform {
namespace {

class Synthesizer : public Rewriter {
 public:
  explicit Synthesizer(const Tree& tree) : Rewriter(tree) {
    b.expand = [this](const Value& value) {
      const Expansion expansion = value.op == Op::frame ? std::nullopt : expand(value);
      return expansion ? expansion->id() : none;
    };
  }

 private:
  Expansion expand(const Value& value) {
    const Operation o{value.op,           value.type,         {b, value.args[0]},
                      {b, value.args[1]}, {b, value.args[2]}, static_cast<int>(value.number)};
    if (o.op == Op::convert) return expand_conversion(o);
    // Vectors of bool are masks, which have no lanes of their own to fill or to take.
    if (o.op == Op::splat && o.x.dtype() == DType::boolean && !b.is_constant(o.x.id())) {
      return o.x.as(integer_dtype(std::clamp(16 / o.type.lanes, 1, 4), true)).splat(o.type.lanes) >
             0;
    }
    if (o.op == Op::extract && o.x.dtype() == DType::boolean)
      return o.x.as(DType::int8).lane(o.number) > 0;
    if (o.op == Op::select && !o.is_vector() && o.y.lanes() > 1)
      return o.x.splat(o.y.lanes()).select(o.y, o.z);
    // The PPE has no select, and a branch that goes the wrong way costs it over 20 cycles.
    if (o.op == Op::select && !o.on_spu() && !o.is_vector() && is_integer(o.type.dtype))
      return o.z ^ ((o.y ^ o.z) & -o.x.as(o.type.dtype));
    if (o.op > Op::equal || o.x.dtype() == DType::boolean) return std::nullopt;
    return is_float(o.x.dtype()) ? expand_float(o) : expand_integer(o);
  }

  /// An SPU halts on a comparison of words.
  void rewrite(const Statement& statement) override {
    const auto* check = std::get_if<Check>(&statement.what);
    if (check == nullptr || source.isa != Isa::spu) return Rewriter::rewrite(statement);
    const Node index = (*this)[check->index];
    const Value made = b.tree[index.id()];
    const bool is_word = made.op == Op::convert && b.type(made.args[0]).dtype <= DType::int32;
    const Node clipped =
        is_word ? index : index.max(index.like(INT32_MIN)).min(index.like(INT32_MAX));
    b.add(Check{clipped.as(DType::int32).id(), (*this)[check->extent].as(DType::int32).id(),
                check->message});
  }
};

}  // namespace

Node Operation::by_lane() const {
  const auto lane_of = [](Node arg, int lane) {
    return arg.id() == none ? none : arg.lane(lane).id();
  };
  return join_lanes(type.lanes, [&](int lane) {
    const Node first = x.lane(lane);
    const ValueId second = lane_of(y, lane);
    return first.make(op, {type.dtype}, second, lane_of(z, lane), number);
  });
}

Tree synthesize_operations(const Tree& tree) { return Synthesizer(tree).run(); }

}  // namespace synth::transform

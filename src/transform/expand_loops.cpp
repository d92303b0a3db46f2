// for i in begin..end:   ->   repeat while a whole group is left: body, `unroll` times
//   body                      repeat while a whole step is left: body
//                             if part of a vector is left: body, with its results masked
//
// Each array gets a pointer that moves with the loop.
#include <algorithm>

#include "transform/passes.hpp"
#include "transform/rewriter.hpp"

namespace synth::transform {
namespace {

class LoopExpander : public Rewriter {
  using Rewriter::Rewriter;

  struct Pointer {
    ValueId index;  // in the source, as is `array`
    ValueId array;
    int size;
    Cell cell;
    int offset = 0;
  };
  struct Tail {
    Node mask;
    BlockId source_body;
  };

  const Pointer& pointer(ValueId array, ValueId index) {
    return *std::ranges::find_if(
        pointers_, [&](const Pointer& p) { return p.index == index && p.array == array; });
  }

  Node load(const Pointer& from, Type type) {
    return {b, b.make({Op::load, type, {(*from.cell).id(), none, none}, from.offset})};
  }

  ValueId define(const Value& value) override {
    if (value.op != Op::element) return Rewriter::define(value);
    return load(pointer(value.args[0], value.args[1]), value.type).id();
  }

  void store(const Store& store) override {
    const Pointer& to = pointer(store.address, store.index);
    Node value = (*this)[store.value];
    for (const Tail& tail : tails_) {
      if (value.type().is_vector()) value = tail.mask.select(value, load(to, value.type()));
    }
    b.add(Store{(*to.cell).id(), none, value.id(), to.offset});
  }

  void assign(const Assign& assign) override {
    const VariableInfo& info = source.variables[assign.variable];
    const Node whole = (*this)[assign.value];
    for (const Tail& tail : tails_) {
      // Blocks are numbered as they open, so an enclosing one has a lower number.
      if (!info.type.is_vector() || info.block >= tail.source_body) continue;
      const Node old(
          b, Rewriter::define({.op = Op::read, .type = info.type, .number = assign.variable}));
      replace(assign.value, tail.mask.select((*this)[assign.value], old));
    }
    Rewriter::assign(assign);
    replace(assign.value, whole);
  }

  Node lanes_below(Node count, std::int64_t lanes) {
    std::array<Scalar, 16> numbers;
    for (int byte = 0; byte < 16; ++byte) numbers[byte] = Scalar::of(byte * lanes / 16);
    return Node(b, b.constant(DType::int8, numbers)) < count.as(DType::int8).splat();
  }

  void copy_steps(const Loop& loop, const Cell& index, int steps) {
    for (int step = 0; step < steps; ++step) {
      replace(loop.index, *index + step * loop.step);
      for (Pointer& p : pointers_) {
        if (p.index == loop.index) p.offset = static_cast<int>(step * loop.step * p.size);
      }
      copy(loop.body);
    }
    index.set(*index + steps * loop.step);
    for (const Pointer& p : pointers_) {
      if (p.index == loop.index) p.cell.set(*p.cell + steps * loop.step * p.size);
    }
  }

  void loop(const Loop& loop) override {
    const Node begin = (*this)[loop.begin];
    const Node end = (*this)[loop.end];
    const std::size_t outer_pointers = pointers_.size();
    for (const auto& [array, dtype] : loop.arrays) {
      const Node address = (*this)[array];
      pointers_.push_back({loop.index,
                           array,
                           size_of(dtype),
                           {b, address + begin.as(address.type().dtype) * size_of(dtype)}});
    }
    // The counter is the distance left, less what a step or a group needs beyond its first unit.
    const std::int64_t stride = std::abs(loop.step);
    const std::int64_t step_slack = loop.vectors ? stride - 1 : 0;
    const std::int64_t group_slack = (loop.unroll - 1) * stride;
    const Cell index(b, begin);
    const Cell counter(b, (loop.step > 0 ? end - begin : begin - end) - (step_slack + group_slack));
    if (loop.unroll > 1) {
      repeat(b, counter, stride * loop.unroll, [&] { copy_steps(loop, index, loop.unroll); });
      counter.set(*counter + group_slack);
    }
    repeat(b, counter, stride, [&] { copy_steps(loop, index, 1); });
    if (loop.vectors) {
      const Node left = *counter + step_slack;
      when(b, left > left.like(0), [&] {
        // Read again here, or the mask would be hoisted out of its branch.
        tails_.push_back({lanes_below(*counter + step_slack, stride), loop.body});
        copy_steps(loop, index, 1);
        tails_.pop_back();
      });
    }
    pointers_.erase(pointers_.begin() + static_cast<std::ptrdiff_t>(outer_pointers),
                    pointers_.end());
  }

  std::vector<Pointer> pointers_;
  std::vector<Tail> tails_;
};

}  // namespace

Tree expand_loops(const Tree& tree) { return LoopExpander(tree).run(); }

}  // namespace synth::transform

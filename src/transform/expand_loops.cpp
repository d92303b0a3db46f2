// for i in begin..end:   ->   repeat while a whole group is left: body, `unroll` times
//   body                      repeat while a whole step is left: body
//                             if part of a vector is left: body, with fewer lanes active
//
// Elements whose subscripts are affine in i get a pointer that moves with the loop. Those that
// differ by a constant share one. Stores that may be unaligned are slow, so the groups of an inner
// loop get a second copy for when they turn out to be aligned.
#include <map>
#include <set>
#include <utility>

#include "synth/support/error.hpp"
#include "transform/affine.hpp"
#include "transform/passes.hpp"
#include "transform/rewriter.hpp"
#include "transform/unaligned.hpp"

namespace synth::transform {
namespace {

/// Keeps a displacement inside every load and store.
constexpr std::int64_t max_offset = 30000;
/// For one loop. More would only be spilled.
constexpr std::size_t max_pointers = 64;

/// Nested unrolling multiplies the size of a kernel; this refuses it before memory runs out.
std::int64_t check_unrolled_size(const Tree& tree, BlockId block) {
  std::int64_t size = 1;
  for (const Statement& statement : tree.blocks[block]) {
    std::int64_t copies = 1;
    if (const auto* s = std::get_if<For>(&statement.what)) {
      const Loop& loop = tree.loops[s->loop];
      copies =
          loop.unroll + (loop.unroll > 1 ? 1 : 0) + (loop.active != none ? 1 + loop.unroll : 0);
    }
    const auto* run = std::get_if<Raw>(&statement.what);
    size += run != nullptr ? run->count : 1;
    for (const BlockId child : tree.children(statement))
      size += child != none ? copies * check_unrolled_size(tree, child) : 0;
    if (size > 10'000'000)
      throw SynthesisError(statement.where.prefix(
          "the kernel has over 10 million statements once its loops are unrolled"));
  }
  return size;
}

class LoopExpander : public Rewriter {
  using Rewriter::Rewriter;

  /// In the source: an array's address, a subscript without its constant addend, and an element
  /// size.
  using Key = std::tuple<ValueId, ValueId, int>;
  struct Pointer {
    std::optional<Node> base;  // if set, the cell is an offset from it that other arrays share
    Cell cell;
    Node step;     // in bytes, for one step of the loop
    int copy = 0;  // which of the unrolled bodies this is
  };
  struct Address {
    Node base;
    ValueId index = none;
    std::int64_t offset = 0;

    [[nodiscard]] Node sum() const {
      return (index != none ? base + Node(base.builder(), index) : base) + offset;
    }
  };

  [[nodiscard]] std::pair<Key, std::int64_t> split(ValueId array, ValueId index,
                                                   DType dtype) const {
    const Value& value = source[index];
    const bool has_addend = value.op == Op::add && source[value.args[1]].op == Op::constant &&
                            is_signed(value.type.dtype);
    const std::int64_t addend = has_addend ? source[value.args[1]].number : 0;
    if (addend == 0 || addend > max_offset || addend < -max_offset)
      return {{array, index, size_of(dtype)}, 0};
    return {{array, value.args[0], size_of(dtype)}, addend * size_of(dtype)};
  }

  Address address_of(ValueId array, ValueId index, Type type) {
    const auto [key, addend] = split(array, index, type.dtype);
    const Node start = (*this)[array];
    Address address{start, none, addend};
    if (const auto found = pointers_.find(key); found == pointers_.end()) {
      address.index = ((*this)[std::get<1>(key)].as(start.dtype()) * size_of(type.dtype)).id();
    } else {
      const Pointer& pointer = found->second;
      const Node further = pointer.step * pointer.copy;
      const auto known = b.uniform(further.id());
      address.offset += known ? known->as<std::int64_t>() : 0;
      address.base =
          pointer.base ? *pointer.base + std::exchange(address.offset, 0) : *pointer.cell;
      address.index = pointer.base ? (*pointer.cell).id() : known ? none : further.id();
    }
    if (std::abs(address.offset) > max_offset || (address.index != none && address.offset != 0))
      address.base = address.base + std::exchange(address.offset, 0);
    return address;
  }

  ValueId define(ValueId id) override {
    const Value& value = source[id];
    if (value.op != Op::element) return Rewriter::define(id);
    const Address at = address_of(value.args[0], value.args[1], value.type);
    if (static_cast<Access>(value.number) == Access::unaligned && !aligned_.contains(value.args[0]))
      return load_unaligned(at.sum(), (*this)[value.args[0]], value.type).id();
    return at.base.make(Op::load, value.type, at.index, none, at.offset).id();
  }

  void rewrite(const Statement& statement) override {
    const auto* element = std::get_if<StoreElement>(&statement.what);
    if (element == nullptr) return Rewriter::rewrite(statement);
    const Node value = (*this)[element->value];
    const Address at = address_of(element->address, element->index, value.type());
    if (element->access == Access::unaligned && !aligned_.contains(element->address))
      return store_unaligned(at.sum(), (*this)[element->address], value);
    b.add(Store{at.base.id(), at.index, value.id(), static_cast<int>(at.offset)});
  }

  std::vector<Key> add_pointers(const Loop& loop) {
    const Affine affine(source, loop, [&](ValueId id) { return (*this)[id]; });
    std::vector<Key> added;
    std::map<ValueId, Cell> offsets;  // by step
    const auto consider = [&](ValueId array, ValueId subscript, Type type) {
      const Key key = split(array, subscript, type.dtype).first;
      const ValueId index = std::get<1>(key);
      if (added.size() == max_pointers || pointers_.contains(key) || !affine.contains(array) ||
          !affine.contains(index) || (affine.is_invariant(array) && affine.is_invariant(index)))
        return;
      const Node start = affine.at(array, (*this)[loop.begin]);
      const Node first =
          start + affine.at(index, (*this)[loop.begin]).as(start.dtype()) * size_of(type.dtype);
      const Node step = (affine.slope(array, start.like(1)) +
                         affine.slope(index, start.like(1)) * size_of(type.dtype)) *
                        loop.step;
      // VMX has no displacements, and adds two registers instead.
      const bool shares = type.is_vector() && source.isa == Isa::ppc && b.is_constant(step.id());
      if (shares && !offsets.contains(step.id())) offsets.emplace(step.id(), Cell(step.like(0)));
      pointers_.emplace(key, shares ? Pointer{first, offsets.at(step.id()), step}
                                    : Pointer{{}, Cell(first), step});
      added.push_back(key);
    };
    source.walk(loop.body, [&](const Statement& statement) {
      if (const auto* s = std::get_if<StoreElement>(&statement.what))
        consider(s->address, s->index, source[s->value].type);
      const auto* define = std::get_if<Define>(&statement.what);
      if (define == nullptr || source[define->value].op != Op::element) return;
      consider(source[define->value].args[0], source[define->value].args[1],
               source[define->value].type);
    });
    return added;
  }

  void copy_steps(const Loop& loop, const std::vector<Key>& keys, const Cell& index, int steps,
                  Node active) {
    if (loop.active != none) replace(loop.active, active);
    for (int step = 0; step < steps; ++step) {
      replace(loop.index, *index + step * loop.step);
      for (const Key& key : keys) pointers_.at(key).copy = step;
      copy(loop.body);
    }
    index.set(*index + steps * loop.step);
    std::map<VariableId, Node> moves;
    for (const Key& key : keys) moves.emplace(pointers_.at(key).cell.id(), pointers_.at(key).step);
    for (const auto& [id, step] : moves) Cell(b, id).set(*Cell(b, id) + step * steps);
  }

  /// The arrays that an innermost loop stores unaligned vectors to.
  [[nodiscard]] std::set<ValueId> find_unaligned(const Loop& loop) const {
    std::set<ValueId> arrays;
    bool is_innermost = true;
    source.walk(loop.body, [&](const Statement& statement) {
      is_innermost &= !std::holds_alternative<For>(statement.what);
      const auto* s = std::get_if<StoreElement>(&statement.what);
      if (s != nullptr && s->access == Access::unaligned && source[s->address].block < loop.body)
        arrays.insert(s->address);
    });
    return is_innermost ? arrays : std::set<ValueId>();
  }

  /// Calls `copy_groups` for the case that those arrays are all aligned, and for the other.
  void by_alignment(const Loop& loop, auto copy_groups) {
    const std::set<ValueId> arrays =
        loop.active != none ? find_unaligned(loop) : std::set<ValueId>();
    Node is_aligned = Node::of(b, DType::boolean, 1);
    for (const ValueId array : arrays) is_aligned = is_aligned & ((*this)[array] & 15).is(0);
    aligned_ = arrays;
    when(is_aligned, copy_groups);
    aligned_.clear();
    when(~is_aligned, copy_groups);
  }

  void loop(const Loop& loop) override {
    const Node begin = (*this)[loop.begin];
    const Node end = (*this)[loop.end];
    const std::vector<Key> keys = add_pointers(loop);
    // The counter is the distance left, less what a step or a group needs beyond its first unit.
    const std::int64_t stride = std::abs(loop.step);
    const std::int64_t step_slack = loop.active != none ? stride - 1 : 0;
    const std::int64_t group_slack = (loop.unroll - 1) * stride;
    const Node span = loop.step > 0 ? end - begin : begin - end;
    const auto known = b.uniform(span.id());
    const auto may_leave = [&](std::int64_t unit) {
      return !known || known->as<std::int64_t>() % unit != 0;
    };
    const Cell index(begin);
    const Cell counter(span - (step_slack + group_slack));
    by_alignment(loop, [&] {
      repeat(counter, stride * loop.unroll, b,
             [&] { copy_steps(loop, keys, index, loop.unroll, begin.like(stride)); });
    });
    if (loop.unroll > 1 && may_leave(stride * loop.unroll)) {
      counter.set(*counter + group_slack);
      repeat(counter, stride, b, [&] { copy_steps(loop, keys, index, 1, begin.like(stride)); });
    }
    if (loop.active != none && may_leave(stride)) {
      // The counter is read again inside, or the masks would be hoisted out of the branch.
      when(*counter + step_slack > 0,
           [&] { copy_steps(loop, keys, index, 1, *counter + step_slack); });
    }
    for (const Key& key : keys) pointers_.erase(key);
  }

  std::map<Key, Pointer> pointers_;
  std::set<ValueId> aligned_;  // arrays, in this copy of a loop
};

}  // namespace

Tree expand_loops(const Tree& tree) {
  check_unrolled_size(tree, 0);
  return LoopExpander(tree).run();
}

}  // namespace synth::transform

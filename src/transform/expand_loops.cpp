// for i in begin..end:   ->   repeat while a whole group is left: body, `unroll` times
//   body                      repeat while a whole step is left: body
//                             if part of a vector is left: body, with fewer lanes active
//
// Elements whose subscripts are affine in i get a pointer that moves with the loop. Those that
// differ by a constant share one. Stores that may be unaligned are slow, so the groups of an inner
// loop get a second copy for when they turn out to be aligned.
//
// For the SPU's optimiser, a short vector loop is unrolled until its copies can fill each other's
// latencies. That saves its counting too, which pipelining would not.
#include <climits>
#include <map>
#include <set>
#include <utility>

#include "synth/support/error.hpp"
#include "transform/passes.hpp"
#include "transform/references.hpp"
#include "transform/rewriter.hpp"
#include "transform/unaligned.hpp"

namespace synth::transform {
namespace {

/// Keeps a displacement inside every load and store.
constexpr std::int64_t max_offset = 30000;
/// Leaves room in a displacement for unrolling and pipelining.
constexpr std::int64_t spu_reach = 4096;
/// For one loop. More would only be spilled.
constexpr std::size_t max_pointers = 64;
constexpr int enough_copies = 8, longest_interleaved = 40;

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

/// About how many instructions a step of a vector loop takes; nothing unless it is straight code.
std::optional<int> estimate_length(const Tree& tree, const Loop& loop) {
  int length = 0;
  for (const Statement& statement : tree.blocks[loop.body]) {
    const auto* define = std::get_if<Define>(&statement.what);
    const auto* store = std::get_if<StoreElement>(&statement.what);
    if (std::holds_alternative<Assign>(statement.what)) continue;
    if (store != nullptr) length += store->access == Access::direct ? 1 : 8;
    if (define == nullptr && store == nullptr) return std::nullopt;
    if (define == nullptr) continue;
    const Value& value = tree[define->value];
    if (has_effect(value.op) || (value.op >= Op::div && value.op <= Op::floor_mod) ||
        (value.op >= Op::sqrt && value.op <= Op::log))
      return std::nullopt;
    const DType dtype = value.type.dtype;
    const int each = value.op == Op::read || value.op == Op::view ? 0
                     : size_of(dtype) == 8                        ? 3
                     : value.op == Op::mul && !is_float(dtype)    ? 5
                                                                  : 1;
    length += each * std::max(1, value.type.lanes * size_of(dtype) / 16);
  }
  return length;
}

class LoopExpander : public Rewriter {
 public:
  LoopExpander(const Tree& tree, bool interleaves) : Rewriter(tree), interleaves_(interleaves) {}

 private:
  /// An address in the source: its terms, its element size and its constant.
  using Key = std::tuple<LinearSum::Terms, int, std::int64_t>;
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
    [[nodiscard]] Node load(Type type) const {
      return base.make(Op::load, type, index, none, offset);
    }
    void store(Node value) const {
      base.builder().add(Store{base.id(), index, value.id(), static_cast<int>(offset)});
    }
  };

  [[nodiscard]] Key key_of(ValueId array, ValueId index, DType dtype) const {
    LinearSum sum = LinearSum::address(source, array, index, size_of(dtype));
    return {std::move(sum.terms), size_of(dtype), sum.constant};
  }
  /// The entry from which a displacement reaches that address.
  [[nodiscard]] auto find_near(auto& entries, const Key& key) const {
    const auto& [terms, size, constant] = key;
    const std::int64_t reach = source.isa == Isa::spu ? spu_reach : max_offset;
    const auto found = entries.lower_bound({terms, size, constant - reach});
    return found != entries.end() && found->first <= Key{terms, size, constant + reach}
               ? found
               : entries.end();
  }

  /// Neighbouring quadwords of an SPU share a base, since it has no other way to add for free.
  Address near_anchor(const Key& key) {
    auto anchor = find_near(anchors_, key);
    if (anchor == anchors_.end() || std::get<0>(key).empty())
      anchor = anchors_.emplace(key, true).first;
    const auto& [terms, size, constant] = anchor->first;
    Node base = Node::of(b, DType::int32, constant);
    for (const auto& [term, factor] : terms) base = base + (*this)[term].as(DType::int32) * factor;
    return {base, none, std::get<2>(key) - constant};
  }

  Address indexed(ValueId array, ValueId index, DType dtype) {
    const Value& value = source[index];
    const bool has_addend = value.op == Op::add && source[value.args[1]].op == Op::constant &&
                            is_signed(value.type.dtype);
    const std::int64_t addend = has_addend ? source[value.args[1]].number : 0;
    const bool is_split = addend != 0 && addend <= max_offset && addend >= -max_offset;
    const Node start = (*this)[array];
    const Node bytes = (*this)[is_split ? value.args[0] : index].as(start.dtype()) * size_of(dtype);
    return {start, bytes.id(), is_split ? addend * size_of(dtype) : 0};
  }

  /// The PPE computes on doubles one by one. Only a whole quadword may reach past an array's end.
  [[nodiscard]] bool moves_by_lane(Type type) const {
    return source.keeps_in_scalars(type) && tails_ == 0;
  }

  Address address_of(ValueId array, ValueId index, Type type, int lane = 0) {
    const Key key = key_of(array, index, type.dtype);
    Address address{(*this)[array]};
    if (const auto found = find_near(pointers_, key); found == pointers_.end()) {
      address = source.isa == Isa::spu && type.is_vector() ? near_anchor(key)
                                                           : indexed(array, index, type.dtype);
    } else {
      address.offset = std::get<2>(key) - std::get<2>(found->first);
      const Pointer& pointer = found->second;
      const Node further = pointer.step * pointer.copy;
      const auto known = b.uniform(further.id());
      address.offset += known ? known->as<std::int64_t>() : 0;
      address.base =
          pointer.base ? *pointer.base + std::exchange(address.offset, 0) : *pointer.cell;
      address.index = pointer.base ? (*pointer.cell).id() : known ? none : further.id();
    }
    address.offset += lane * size_of(type.dtype);
    if (std::abs(address.offset) > max_offset || (address.index != none && address.offset != 0))
      address.base = address.base + std::exchange(address.offset, 0);
    return address;
  }

  ValueId define(ValueId id) override {
    const Value& value = source[id];
    if (value.op != Op::element) return Rewriter::define(id);
    const auto load_lane = [&](int lane) {
      const Address at = address_of(value.args[0], value.args[1], value.type, lane);
      return at.load({value.type.dtype});
    };
    if (moves_by_lane(value.type)) return join_lanes(value.type.lanes, load_lane).id();
    const Address at = address_of(value.args[0], value.args[1], value.type);
    if (static_cast<Access>(value.number) == Access::unaligned && !aligned_.contains(value.args[0]))
      return load_unaligned(at.sum(), (*this)[value.args[0]], value.type).id();
    return at.load(value.type).id();
  }

  void rewrite(const Statement& statement) override {
    const auto* element = std::get_if<StoreElement>(&statement.what);
    if (element == nullptr) return Rewriter::rewrite(statement);
    const Node value = (*this)[element->value];
    if (moves_by_lane(value.type())) {
      for (int lane = 0; lane < value.lanes(); ++lane)
        address_of(element->address, element->index, value.type(), lane).store(value.lane(lane));
      return;
    }
    const Address at = address_of(element->address, element->index, value.type());
    if (element->access == Access::unaligned && !aligned_.contains(element->address))
      return store_unaligned(at.sum(), (*this)[element->address], value);
    at.store(value);
  }

  std::vector<Key> add_pointers(const Loop& loop) {
    const Affine affine = affine_in(loop);
    std::vector<Key> added;
    std::map<ValueId, Cell> offsets;  // by step
    const auto consider = [&](ValueId array, ValueId index, Type type) {
      const Key key = key_of(array, index, type.dtype);
      if (added.size() == max_pointers || find_near(pointers_, key) != pointers_.end() ||
          !affine.contains(array) || !affine.contains(index) ||
          (affine.is_invariant(array) && affine.is_invariant(index)))
        return;
      const Node first = affine.address_at(array, index, size_of(type.dtype), (*this)[loop.begin]);
      const Node step = (affine.slope(array, first.like(1)) +
                         affine.slope(index, first.like(1)) * size_of(type.dtype)) *
                        loop.step;
      // VMX has no displacements, and adds two registers instead.
      const bool shares = type.is_vector() && source.isa == Isa::ppc && !moves_by_lane(type) &&
                          b.is_constant(step.id());
      if (shares && !offsets.contains(step.id())) offsets.emplace(step.id(), Cell(step.like(0)));
      pointers_.emplace(key, shares ? Pointer{first, offsets.at(step.id()), step}
                                    : Pointer{{}, Cell(first), step});
      added.push_back(key);
    };
    source.walk(loop.body, [&](const Statement& statement) {
      if (const auto own = Reference::of(source, statement))
        consider(own->address, own->index, own->type);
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

  /// The arrays that an innermost vector loop stores unaligned vectors to.
  [[nodiscard]] std::set<ValueId> find_unaligned(const Loop& loop) const {
    std::set<ValueId> arrays;
    if (loop.active == none || !is_innermost(source, loop)) return arrays;
    source.walk(loop.body, [&](const Statement& statement) {
      const auto* s = std::get_if<StoreElement>(&statement.what);
      if (s != nullptr && s->access == Access::unaligned && source[s->address].block < loop.body &&
          !moves_by_lane(source[s->value].type))
        arrays.insert(s->address);
    });
    return arrays;
  }

  /// Calls `copy_groups` for the case that those arrays are all aligned, and for the other.
  void by_alignment(const Loop& loop, auto copy_groups) {
    const std::set<ValueId> arrays = find_unaligned(loop);
    Node is_aligned = Node::of(b, DType::boolean, 1);
    for (const ValueId array : arrays) is_aligned = is_aligned & ((*this)[array] & 15).is(0);
    aligned_ = arrays;
    when(is_aligned, copy_groups);
    aligned_.clear();
    when(~is_aligned, copy_groups);
  }

  void loop(const Loop& given) override {
    Loop loop = given;
    const Node begin = (*this)[loop.begin];
    const std::vector<Key> keys = add_pointers(loop);
    // The counter is the distance left, less what a step or a group needs beyond its first unit.
    const std::int64_t stride = std::abs(loop.step);
    const std::int64_t step_slack = loop.active != none ? stride - 1 : 0;
    const Node span = span_of(loop);
    const auto known = b.uniform(span.id());
    const bool interleaves =
        interleaves_ && (loop.active != none || loop.simd == Loop::Simd::done) &&
        !loop.leaves_early && (!known || known->as<std::int64_t>() >= enough_copies * stride) &&
        estimate_length(source, loop).value_or(INT_MAX) <= longest_interleaved;
    if (interleaves) loop.unroll *= (enough_copies + loop.unroll - 1) / loop.unroll;
    const std::int64_t group_slack = (loop.unroll - 1) * stride;
    const auto may_leave = [&](std::int64_t unit) {
      return !known || known->as<std::int64_t>() % unit != 0;
    };
    const Cell index(begin);
    const Cell counter(span - (step_slack + group_slack));
    by_alignment(loop, [&] {
      repeat(
          counter, stride * loop.unroll, b,
          [&] { copy_steps(loop, keys, index, loop.unroll, begin.like(stride)); },
          !interleaves && !loop.is_brief);
    });
    if (loop.unroll > 1 && may_leave(stride * loop.unroll)) {
      counter.set(*counter + group_slack);
      repeat(
          counter, stride, b, [&] { copy_steps(loop, keys, index, 1, begin.like(stride)); }, false);
    }
    if (loop.active != none && may_leave(stride)) {
      ++tails_;
      // The counter is read again inside, or the masks would be hoisted out of the branch.
      when(*counter + step_slack > 0,
           [&] { copy_steps(loop, keys, index, 1, *counter + step_slack); });
      --tails_;
    }
    for (const Key& key : keys) pointers_.erase(key);
  }

  const bool interleaves_;
  int tails_ = 0;  // how many loops are in their partial last step
  std::map<Key, Pointer> pointers_;
  std::map<Key, bool> anchors_;
  std::set<ValueId> aligned_;  // arrays, in this copy of a loop
};

}  // namespace

Tree expand_loops(const Tree& tree, bool interleaves) {
  constexpr std::int64_t fills_local_store = 1 << 16;
  const bool has_room = check_unrolled_size(tree, 0) < fills_local_store;
  return LoopExpander(tree, interleaves && has_room).run();
}

}  // namespace synth::transform

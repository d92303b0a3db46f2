#include "kernel/elements.hpp"

#include "kernel/hazards.hpp"

namespace synth::kernel {
namespace {

class Accessor {
 public:
  Accessor(Recorder& r, const ElementInfo& element)
      : r_(r),
        element_(element.position),
        array_(info_of(r, element.array)),
        position_(r, element_.value),
        stored_(stored_dtype(array_.dtype)),
        remote_(array_.in_main_memory && r.tree.isa == Isa::spu) {
    r.check_in_scope(r.tree[element_.value].block, "element");
  }

  Node load() {
    const Node value = element_.lanes == 1 ? get(position_, 1) : load_vector();
    if (element_.active != none) r_.tree.values[value.id()].traits |= trait::lanes;
    return value.as(array_.dtype);
  }

  void store(Node value) {
    value = value.as(stored_);
    if (element_.lanes == 1) return put(position_, value);
    const std::optional<Node> active = r_.active_lanes(element_.lanes);
    if (is_all_inside())
      return put(position_, active ? active->select(value, get(position_, element_.lanes)) : value);
    if (has_whole_tail())
      return put(position_, active.value().select(value, get(position_, element_.lanes)));
    const auto by_lane = [&] {
      for (int lane = 0; lane < element_.lanes; ++lane) {
        when(active ? active->lane(lane) : Node::of(r_, DType::boolean, 1),
             [&] { put(lane_position(lane), value.lane(lane)); });
      }
    };
    if (!is_contiguous()) return by_lane();
    Node whole = is_whole();
    for (const Scope& scope : r_.scopes) {
      if (scope.loop.active != none && scope.loop.step == element_.lanes)
        whole = whole & Node(r_, scope.loop.active).is(element_.lanes);
    }
    when(whole, [&] { put(position_, value); });
    when(~whole, by_lane);
  }

 private:
  [[nodiscard]] bool is_contiguous() const {
    return element_.active != none && array_.contiguous && !remote_;
  }
  [[nodiscard]] bool is_all_inside() const {
    return element_.whole && array_.contiguous && !remote_;
  }
  /// Whether the last vector may be moved whole. Only a root array is padded to a line.
  [[nodiscard]] bool has_whole_tail() const {
    return is_contiguous() && array_.aligned &&
           (element_.lanes * size_of(stored_) == 16 ||
            array_.address == r_.arrays[array_.root].address);
  }
  [[nodiscard]] Node is_whole() const { return Node(r_, element_.active).is(element_.lanes); }
  [[nodiscard]] Access access(int lanes) const {
    return remote_                        ? Access::remote
           : lanes > 1 && !array_.aligned ? Access::unaligned
                                          : Access::direct;
  }

  Node get(Node position, int lanes) {
    const InSpace own(r_, array_.space);
    return Node(r_, array_.address)
        .make(Op::element, {stored_, lanes}, position.id(), none, static_cast<int>(access(lanes)));
  }
  void put(Node position, Node value) {
    const InSpace own(r_, array_.space);
    r_.add(StoreElement{array_.address, position.id(), value.id(), access(value.lanes())});
  }

  Node lane_position(int lane) {
    if (position_.lanes() > 1) return position_.lane(lane);
    return array_.contiguous ? position_ + lane
                             : position_ + Node(r_, array_.axes[0].stride) * lane;
  }

  Node load_vector() {
    if (is_all_inside() || has_whole_tail()) return get(position_, element_.lanes);
    const Cell result(Node::of(r_, stored_, 0).splat(element_.lanes));
    const auto by_lane = [&] {
      for (int lane = 0; lane < element_.lanes; ++lane) {
        // A gather's inactive lanes have been given a safe position.
        const Node wanted = element_.active != none ? Node(r_, element_.active) > lane
                                                    : Node::of(r_, DType::boolean, 1);
        when(wanted, [&] { result.set((*result).with_lane(lane, get(lane_position(lane), 1))); });
      }
    };
    if (is_contiguous()) when(is_whole(), [&] { result.set(get(position_, element_.lanes)); });
    when(is_contiguous() ? ~is_whole() : Node::of(r_, DType::boolean, 1), by_lane);
    r_.tree.variables[result.id()].traits |= r_.tree[position_.id()].traits;
    return *result;
  }

  Recorder& r_;
  const Element::Position element_;
  const ArrayInfo array_;
  Node position_;
  DType stored_;
  bool remote_;
};

}  // namespace

Node load_element(Recorder& r, const ElementInfo& element) {
  Accessor accessor(r, element);
  note_access(r, element, false);
  return accessor.load();
}

void store_element(Recorder& r, const ElementInfo& element, ValueId value) {
  Accessor accessor(r, element);
  const Node coerced(r, r.coerce(value, {r.arrays[element.array].dtype, element.position.lanes}));
  note_access(r, element, true);
  accessor.store(coerced);
}

}  // namespace synth::kernel

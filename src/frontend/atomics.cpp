// Everything here is a loop of load-and-reserve and store-conditional: lwarx and stwcx. on the PPE,
// and getllar and putllc on an SPU.
#include "synth/kernel/atomics.hpp"

#include <fmt/core.h>

#include "frontend/operands.hpp"
#include "kernel/arrays.hpp"
#include "kernel/control.hpp"
#include "kernel/hazards.hpp"
#include "object/abi.hpp"

namespace synth {
namespace {

using namespace kernel;

Node address_of(Recorder& r, const Element& element) {
  frontend::require_own(r, element.handle());
  const ArrayInfo& array = info_of(r, element.handle().id);
  r.check_in_scope(r.tree[element.position().value].block, "element");
  const Node first(r, array.address);
  const Node position(r, element.position().value);
  if (position.lanes() > 1) r.fail("a gather has no single address");
  return first + position.as(first.dtype()) * size_of(array.dtype);
}

class Atomic {
 public:
  Atomic(Recorder& r, const Element& element, bool write)
      : r_(&r), address_(address_of(r, element)), dtype_(element.type().dtype) {
    const ArrayInfo& array = r.arrays[element.handle().id];
    if (!array.in_main_memory) {
      r.fail(
          fmt::format("an atomic needs a subscript of an array in main memory, and this element of "
                      "'{}' is the worker's own",
                      array.name));
    }
    if (element.type().is_vector() || size_of(dtype_) < 4)
      r.fail_type("an atomic needs one element of 4 or 8 bytes, not " + element.type().str());
    space_ = array.space;
    note_explicit_access(r, element.handle().id, write);
  }

  void require_integer(std::string_view what) const {
    if (!is_integer(dtype_)) r_->fail_type(fmt::format("{} must be an integer element", what));
  }

  Node operand(const Term& term) const { return {*r_, r_->coerce(r_->operand(term), {dtype_})}; }

  Node load() const {
    order(Order::registers);
    const Node value = reserve().view(dtype_);
    order(Order::memory);
    return value;
  }

  /// A value that does not change is not stored, which spares the others' reservations.
  Node update(const auto& change) const {
    Recorder& r = *r_;
    const Cell old(Node::of(r, dtype_, 0));
    const Cell done(Node::of(r, DType::boolean, 0));
    r.tree.variables[old.id()].traits = trait::worker;
    order(Order::registers);
    const BlockId body = open_while(r);
    test_while(r, body, ~*done);
    const Node bits = reserve();
    old.set(bits.view(dtype_));
    const Node wanted = change(*old).view(bits.dtype());
    done.set(wanted.is(bits));
    when(~wanted.is(bits), [&] { done.set(store_conditional(wanted)); });
    close(r, body);
    order(Order::memory);
    return *old;
  }

  void spin_while(const auto& condition) const {
    repeat_while(*r_, condition, [&] { order(Order::pause); });
  }

 private:
  void order(Order kind) const { r_->add(kind); }

  [[nodiscard]] Node reserve() const {
    const Node value = access(Op::load_reserved, integer_dtype(size_of(dtype_), false), none);
    r_->tree.values[value.id()].traits |= trait::worker;
    return value;
  }
  [[nodiscard]] Node store_conditional(Node bits) const {
    return access(Op::store_conditional, DType::boolean, bits.id());
  }
  [[nodiscard]] Node access(Op op, DType result, ValueId stored) const {
    const InSpace own(*r_, space_);
    return address_.make(op, {result}, stored);
  }

  Recorder* r_;
  Node address_;
  DType dtype_;
  Space space_ = 0;
};

Atomic to_change(const Element& element, Where where) {
  return {element.handle().recorder->at(where), element, true};
}

Variable result(const Element& element, Node value) {
  return frontend::as_variable(element.handle().recorder, value);
}

}  // namespace

Variable atomic_update(const Element& element, const std::function<Expr(const Expr&)>& update,
                       Where where) {
  const Atomic atomic = to_change(element, where);
  return result(element, atomic.update([&](Node old) {
    return atomic.operand(update(Expr({element.handle().recorder, old.id()})));
  }));
}

Variable atomic_load(const Element& element, Where where) {
  return result(element, Atomic(element.handle().recorder->at(where), element, false).load());
}

Variable atomic_add(const Element& element, const Term& value) {
  const Atomic atomic = to_change(element, value.where);
  const Node addend = atomic.operand(value);
  return result(element, atomic.update([&](Node old) { return old + addend; }));
}

Variable atomic_exchange(const Element& element, const Term& value) {
  const Atomic atomic = to_change(element, value.where);
  const Node wanted = atomic.operand(value);
  return result(element, atomic.update([&](Node /*old*/) { return wanted; }));
}

Variable atomic_compare_exchange(const Element& element, const Term& expected,
                                 const Term& desired) {
  const Atomic atomic = to_change(element, expected.where);
  const Node bits = atomic.operand(expected).bits();
  const Node wanted = atomic.operand(desired);
  return result(element,
                atomic.update([&](Node old) { return old.bits().is(bits).select(wanted, old); }));
}

Block Stream::open_mutex(const Element& lock, Where where) {
  Recorder& r = recorder_->at(where);
  const Atomic atomic(r, lock, true);
  atomic.require_integer("a lock");
  atomic.spin_while([&] {
    return ~atomic.update([](Node old) { return old.is(0).select(old.like(1), old); }).is(0);
  });
  const auto unlock = [atomic] { atomic.update([](Node old) { return old.like(0); }); };
  return Block({recorder_, kernel::open_mutex(r, unlock)});
}

Block Stream::open_critical(Where where) {
  Recorder& r = recorder_->at(where);
  r.tree.signature.takes_rank = r.tree.signature.takes_workspace = true;
  const Node workspace(r, r.declare({Op::workspace, {DType::int64}}));
  const Node one = Node::of(r, object::size_dtype(isa()), 1);
  const int lock =
      add_array_at(r, {"the lock of critical()", DType::int32, none, {{one.id(), none}}, none},
                   workspace + object::workspace_lock);
  return open_mutex(Element({recorder_, lock}, {one.like(0).id()}), where);
}

void Stream::flush(Where where) { recorder_->at(where).add(Order::registers); }

/// The low byte counts those who have come, and the rest the rounds.
void Stream::barrier(const Element& state, const Term& parties) {
  Recorder& r = recorder_->at(parties.where);
  const Atomic atomic(r, state, true);
  atomic.require_integer("the state of a barrier");
  const Node count = frontend::word_below(r, parties, 256, "the number of parties");
  const Node before = atomic.update([&](Node old) {
    return (((old & 0xFF).as(DType::int32) + 1) < count).select(old, old | 0xFF) + 1;
  });
  atomic.spin_while([&] { return ((atomic.load() ^ before) & ~0xFF).is(0); });
}

}  // namespace synth

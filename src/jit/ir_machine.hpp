// The machine of semantics/instructions.hpp that records IR. It keeps guest registers as SSA
// values, and writes them back before anything can look.
#pragma once

#include <functional>
#include <set>

#include "isa/table.hpp"
#include "jit/values.hpp"
#include "machine/spu.hpp"
#include "semantics/ppe_float.hpp"
#include "semantics/spu_float.hpp"

namespace synth::jit {

using SlotValues = std::array<Ref, slot_count>;

/// Guest state that code is specialised on. Only the interpreter changes it.
struct Mode {
  bool non_java = false;
  bool unusual_fpscr = false;  // a directed rounding, or an enabled exception
  // Translations that differ only in these three share a table.
  bool has_scalar_floats = true;  // so that the host's "inexact" flag means something
  bool has_arrays = false;        // a guess that most accesses are of whole elements
  bool has_stack = false;         // a guess that r1 points into the low region

  static constexpr int count = 4;
  [[nodiscard]] int index() const { return (non_java ? 1 : 0) + (unusual_fpscr ? 2 : 0); }
};

/// The kinds of float arithmetic in some code, which decide the host mode that it runs in.
struct FloatUse {
  bool vmx = false;
  bool spu_single = false;
  bool spu_double = false;
};

struct Access {
  Ref address;
  int log_size;
  bool write;
  bool local;  // in the local store, not in main storage
};

/// Where an access lands in host memory.
struct Place {
  Int base;
  Int index{};
  int offset = 0;
  std::optional<Vec> shuffle{};
};

/// An access's window in the memory map, and where in it the access falls.
struct Lookup {
  Int position;  // counted in accesses; huge if misaligned
  Int count;
  Place place;
  Int begin;
  Int flip;
};

class IrMachine {
 public:
  using Int = jit::Int;
  using Vec = jit::Vec;

  struct Outcome {
    bool interpret = false;
    Ref taken = none;  // set by a branch
    Ref target = none;
  };

  IrMachine(Builder& builder, Isa isa, Mode mode) : b_(builder), isa_(isa), mode_(mode) {
    values.fill(none);
  }

  Outcome translate(u64 address, u32 word);

  // The translator's side

  [[nodiscard]] Builder& builder() const { return b_; }
  [[nodiscard]] Isa isa() const { return isa_; }
  [[nodiscard]] Mode mode() const { return mode_; }
  Ref read(Slot slot);
  void write(Slot slot, Ref value);
  /// Stores the changed slots that are not deferred.
  void flush();
  /// Stores the other deferred slots.
  void defer_only(const SlotSet& kept);
  [[nodiscard]] std::vector<Write> deferred_writes() const;
  Edge leave(Ref pc, bool interpret);
  void leave_if(const Int& flag, Edge exit);
  /// Gives `block` a parameter for the slot, which then holds it.
  void receive(int block, Slot slot);
  /// In the window that `base` points into. With `unflipped`, one in which the access would be part
  /// of a larger element has no room.
  Lookup look_up(const Int& base, const Int& displacement, const Access& access,
                 bool unflipped = false);

  SlotValues values;  // none where memory has the only copy
  SlotSet deferred;   // kept in host registers, and stored only on the way out
  SlotSet passing;    // stored at once, so that their host registers are soon free
  SlotSet reads;      // slots that were read before any write
  SlotSet writes;
  FloatUse float_use;
  /// Leaves the arithmetic of scalar PPE floats and of SPU floats as Form::guest_float.
  bool unguarded_floats = false;
  /// May place an access itself, which then goes unchecked.
  std::function<std::optional<Place>(const Access&)> intercept;
  /// If set, it may see to it that an invariant flag is clear whenever the loop runs, and says so.
  std::function<bool(const Int&)> rule_out;

  // The instructions' side

  Int get(machine::IntSlot slot) { return {b_, read(slot_of(slot))}; }
  Vec get(machine::VecSlot slot) { return {b_, read(slot_of(slot))}; }
  void set(machine::IntSlot slot, const Int& value) { write(slot_of(slot), value.in(b_)); }
  void set(machine::VecSlot slot, const Vec& value) { write(slot_of(slot), value.in(b_)); }

  [[nodiscard]] u64 pc() const { return pc_; }
  [[nodiscard]] bool is(isa::Effects effect) const { return (form_ & effect) != 0; }
  [[nodiscard]] bool non_java() const { return mode_.non_java; }

  template <class T>
  Int load(T /*type*/, const Int& address) {
    return {b_, access(address, sizeof(T), false, none)};
  }
  Vec load(V128 /*type*/, const Int& address) { return {b_, access(address, 16, false, none)}; }
  template <class T>
  void store(T /*type*/, const Int& address, const Int& value) {
    access(address, sizeof(T), false, value.in(b_));
  }
  void store(V128 /*type*/, const Int& address, const Vec& value) {
    access(address, 16, false, value.in(b_));
  }
  Vec load_local(const Int& address) { return {b_, access(address, 16, true, none)}; }
  void store_local(const Int& address, const Vec& value) {
    access(address, 16, true, value.in(b_));
  }

  void branch(const Int& taken, const Int& target) {
    outcome_ = {false, taken.in(b_), target.in(b_)};
  }
  void trap_if(const Int& flag, const char* /*message*/) { interpret_if(flag); }
  void interpret(const auto& /*action*/) { outcome_.interpret = true; }

  void rarely(const Int& flag, const auto& /*rare*/, auto usual) {
    interpret_if(flag);
    usual();
  }
  void use_channel(machine::ChannelUse use, int channel, const Int& value, auto then) {
    then(call_channel(use, channel, value));
    interpret_if(prim::ge<s64>(Int(0), get(machine::slot::budget)), pc_ + 4);
  }

  Vec repair(const Vec& value, const Vec& mask, auto exact, Alarm alarm = Alarm::any) {
    return {b_, b_.repair(
                    value.in(b_), mask.in(b_), [&] { return Vec(exact()).in(b_); }, alarm)};
  }
  Vec call(machine::Helper helper, int variant, const Vec& a, const Vec& b = {}, const Vec& c = {});

  // In guarded_floats.cpp
  /// All ones if the PPE's FPSCR has that flag clear.
  Vec lacks_status(u32 flag);
  void ppe_arithmetic(semantics::FloatKind kind, machine::VecSlot target, const Vec& a,
                      const Vec& b, const Vec& c);
  std::array<Int, 4> ppe_compare(bool ordered, const Vec& a, const Vec& b);
  Vec spu_single(semantics::SpuFloatOp op, const Vec& a, const Vec& b, const Vec& c);
  Vec spu_double(semantics::SpuDoubleOp op, const Vec& a, const Vec& b, const Vec& c);

 private:
  /// Hands the current instruction to the interpreter if `flag` is set.
  void interpret_if(const Int& flag) { interpret_if(flag, pc_); }
  void interpret_if(const Int& flag, u64 pc);
  /// In channels.cpp. Leaves if the SPU blocks or faults.
  Int call_channel(machine::ChannelUse use, int channel, const Int& value);
  void store_slot(Slot slot);
  // In places.cpp
  Place checked_place(const Access& access);
  Place place_near(const Int& base, const Int& displacement, const Access& access);
  Place place_anywhere(const Access& access);
  Place place_low(const Access& access);
  Place place_on_stack(Ref base, s64 displacement, const Access& access);
  /// Where the access is if it misses the window of `guess`.
  Place with_detour(const Place& guess, const Int& misses, const Access& access);
  /// Of the window for the access, in the pair at that host address.
  Ref window_field(const Int& pair, const Access& access, std::size_t offset, bool vector = false);
  bool is_ruled_out(const Int& flag) {
    return rule_out && b_.is_invariant(flag.in(b_)) && rule_out(flag);
  }
  /// Whether an unsigned value is sure to be below an invariant one.
  bool stays_below(Ref value, const Int& limit);
  /// A load if `value` is none, or else a store.
  Ref access(const Int& address, unsigned size, bool local, Ref value);

  Vec as_single(const Vec& x);
  Vec guarded_ppe_result(semantics::FloatKind kind, const std::array<Vec, 3>& operands);
  Vec denormal_lanes(const Vec& x);
  Vec guest_float(int number, const Vec& a, const Vec& b, const Vec& c);
  Vec fpscr();
  /// Runs `operation` with the host rounding to nearest.
  Vec rounding_to_nearest(auto operation);

  Builder& b_;
  Isa isa_;
  Mode mode_;
  SlotSet dirty_;
  std::set<std::pair<int, Ref>> passed_;  // the flags that a block has left on
  std::map<Ref, Ref> bounds_;             // of the values that have passed a test in such a loop
  u64 pc_ = 0;
  isa::Effects form_ = 0;
  Outcome outcome_;
  std::vector<bool> spu_results_;  // by Ref: never denormal
};

}  // namespace synth::jit

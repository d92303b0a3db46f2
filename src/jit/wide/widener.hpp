// Builds a widened loop. Its subclasses say how a value of the body is spread over a vector.
#pragma once

#include "jit/watched_floats.hpp"
#include "jit/wide/entry.hpp"
#include "jit/wide/floats.hpp"

namespace synth::jit::wide {

class Widener {
 public:
  Widener(const Widener&) = delete;
  Widener& operator=(const Widener&) = delete;
  virtual ~Widener() = default;

  /// Throws Unwidenable.
  Function build();

 protected:
  using States = std::map<Slot, std::vector<Ref>>;  // several totals, or else one value

  /// A group is `count` iterations, or copies in an unrolled body.
  Widener(LoopBody& body, const Dependences& dependences, const Request& request, int count);

  /// A vector of the body, for all the iterations of the group or in a serial chain for one. `lane`
  /// is how the caller wants it, if there is a choice.
  virtual Ref lower(Ref ref, Lane lane) = 0;
  /// One iteration's share of a wide value, in 128 bits.
  virtual Ref pick(Ref wide, Lane lane, int iteration) = 0;
  virtual void compute_effect(Ref ref) = 0;
  /// What a step of the body stores, as it goes to memory.
  virtual Ref stored_value(int step) = 0;
  virtual void store(int step, Ref value) = 0;
  /// All ones in the lanes, of `size` bytes or any, in which a flag of the body is set.
  virtual Ref lanes_where(Ref flag, std::optional<int> size) = 0;
  // A carried register: before the loop, after a group, and from the copies' totals back to its
  // slot
  virtual Ref start(const Carried& carried) = 0;
  virtual Ref advance(const Carried& carried) = 0;
  virtual Ref finish(const Carried& carried, const States& states) = 0;
  /// Forgets what belongs to the last group.
  virtual void begin_group() {}

  /// `lower`, once for each value.
  Ref value(Ref ref, Lane lane = {});
  /// What the register holds as the group, or this step of a serial chain, begins.
  [[nodiscard]] Ref state_of(const Carried& carried) const { return states_.at(carried.slot); }
  [[nodiscard]] bool in_chain() const { return iteration_ >= 0; }

  /// Hands the trip to the narrow rung at once, before wrong lanes can raise a flag.
  void give_up_if(const Vec& mask) { bail_out_if(prim::sign_bits(mask), Reason::irregular); }
  /// As in Dependences, or through the next step of a serial chain.
  [[nodiscard]] bool propagates(Ref ref) const;

  /// `value` has 128 bits. A constant stays one.
  Ref spread(Ref value, int size);
  /// A vector whose part i is `part(i)`.
  Ref join(int size, auto part) {
    Ref whole = b_.rearrange(Form::spread, std::max(size, 32), part(0));
    for (int i = 1; i < size / 16; ++i)
      whole = b_.rearrange(Form::with_part, size, whole, part(i), i);
    return size > 16 ? whole : part(0);
  }
  /// The parts of all the totals, combined.
  Ref fold_parts(Op op, Lane lane, std::span<const Ref> totals);
  /// How many iterations come before this group.
  Int done() { return offset(1) + u64(copy_ * count_); }

  /// `size` bytes of a step's stream, from this iteration of the group on.
  Instr access(Form form, int step, int size, int iteration = 0);
  [[nodiscard]] LoopPlan::Stream stream(int step) const;
  /// The whole group's bytes of a stream without gaps.
  Ref load_group(int step, int size);
  void store_group(int step, int size, Ref value);
  /// Makes rounding happen in the loop, and at its width, even if all operands are constants.
  /// Where its condition is clear, they are ones, which raise no flag.
  Floats::Operands operands_of(Ref ref, Lane lane, int size);

  LoopBody& body_;
  const Dependences& dependences_;
  const Request& request_;
  const int count_;
  const int copies_;  // of the group in one trip
  const int factor_ = dependences_.rolling.factor;
  const int trip_ = count_ * copies_ / factor_;  // in iterations of the guest's loop
  Function function_;
  Builder b_;
  Entry entry_;
  Floats floats_;
  std::optional<WatchedFloats> watched_;  // which then takes over the SPU's arithmetic

 private:
  enum class Reason : u8 { finished, failed, irregular };
  struct Bail {
    int block;
    Ref flag;
    Reason reason;
  };
  struct Store {
    int step;
    int copy;
    Ref value;
    Ref mask;
  };

  static Function with_entry_block(const LoopBody& body, int vector_size);
  Int offset(s64 step);
  /// Whether the step's array is too large for the caches, as far as that may be assumed.
  bool is_huge(int step, u64 alignment);
  void compute_group(States& states);

  void leave(const States& states, const Int& iterations, Reason reason);
  /// Ends the block with a way out of the trip, for when the flag is set.
  void bail_out_if(const Int& flag, Reason reason);
  void commit(const Store& own);

  int copy_ = 0;
  int iteration_ = -1;
  std::map<std::pair<Ref, Lane>, Ref> wide_values_;
  std::map<std::pair<Ref, Lane>, Ref> chain_values_;
  std::map<Slot, Ref> states_;
  std::map<s64, Ref> offsets_;  // streams with one step share one
  Vec exiting_;
  std::vector<Store> stores_;
  std::vector<Bail> bails_;
};

}  // namespace synth::jit::wide

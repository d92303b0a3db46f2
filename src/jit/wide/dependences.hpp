// What passes from one iteration of a loop to the next, in registers and through memory.
#pragma once

#include "jit/wide/idioms.hpp"

namespace synth::jit::wide {

/// Thrown for a loop that must stay narrow.
struct Unwidenable : std::exception {};

/// Whether the body calls nothing, and all its addresses move evenly.
bool is_plain(LoopBody& body);

/// A register that one iteration writes and the next reads, other than a counter.
struct Carried {
  enum class Kind : u8 {
    delay,      // it only holds a value of an earlier iteration
    reduction,  // its terms can be combined in any order
    serial,     // a short chain of floats, which runs iteration by iteration
    last,       // some iterations set it, and none looks at it
    stamp,      // no register: the number of the last iteration in which the flag `next` was set
  };

  Slot slot;
  Ref first;  // its value as an iteration begins, if anything reads that
  Ref next;
  Kind kind = Kind::delay;
  // For a reduction
  Op op = Op::count;
  Lane lane{};  // for the sum of a vector, u64 stands for the guest's doublewords
  std::optional<Lane> extension{};  // to 64 bits, after each step
  // For a last value, whose `next` is what it is set to
  Ref written = none;
};

/// A stamp's place among the slots.
constexpr Slot stamp_slot(Ref flag) { return slot_count + flag; }

/// An unrolled body is taken as `factor` iterations of its first copy.
struct Rolling {
  /// Between the addresses of two steps.
  struct Distance {
    int first;
    int other;
    u64 bytes;
  };

  int factor = 1;
  std::set<int> steps;              // of the first copy
  std::vector<Distance> distances;  // which must be as they were
  bool loads_first = true;          // in each copy

  [[nodiscard]] bool keeps(int step) const { return factor == 1 || steps.contains(step); }
};

class Dependences {
 public:
  /// With a `state`, the distances between its addresses may be assumed.
  Dependences(LoopBody& body, bool on_vectors, const machine::State* state);

  [[nodiscard]] const Carried* find(Slot slot) const;
  [[nodiscard]] bool is_serial(Ref ref) const { return (sources_[ref] & serial_) != 0; }
  [[nodiscard]] bool depends(Ref ref, const Carried& on) const {
    return (sources_[ref] & bit_of(on)) != 0;
  }
  /// The step of the body that a load is.
  [[nodiscard]] int step_of(Ref load) const { return load_steps_.at(load); }
  /// Whether an infinite or NaN value would show in a later result, whose check then covers it.
  [[nodiscard]] bool propagates(Ref ref) const { return propagates_.contains(ref); }
  /// Whether more than the iteration's float arithmetic uses the value, or else nothing does.
  [[nodiscard]] bool escapes(Ref ref) const { return escapes_.contains(ref) || !propagates(ref); }

  std::vector<Carried> carried;
  /// Whether a group must test its exits before its arithmetic, which would raise flags.
  bool exits_first = false;
  /// For each step: if it loads what this iteration has stored, the step that did; or else -1.
  std::vector<int> forwarded;
  /// What must be computed even if nothing uses it, for the flags that it may raise.
  std::vector<Ref> effects;
  Rolling rolling;

 private:
  void find_forwarding();
  void find_carried();
  void trace_sources();
  void find_propagation();
  void check_exits();
  /// The flag under which `ref` is not the old value, and what it is then.
  std::optional<std::pair<Ref, Ref>> split(const Carried& own, Ref ref);
  bool is_last(Carried& candidate);
  void classify(bool on_vectors);
  bool is_reduction(Carried& candidate, Ref ref, bool is_outermost) const;
  [[nodiscard]] u64 bit_of(const Carried& own) const { return u64{1} << (&own - carried.data()); }

  LoopBody& body_;
  std::map<Ref, int> load_steps_;
  std::vector<u64> sources_;  // by value: a bit for each carried register that it depends on
  std::set<Ref> propagates_;
  std::set<Ref> escapes_;
  u64 serial_ = 0;
};

}  // namespace synth::jit::wide

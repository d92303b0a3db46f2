// What passes from one iteration of a loop to the next, in registers and through memory.
#pragma once

#include "jit/wide/idioms.hpp"

namespace synth::jit::wide {

/// Thrown for a loop that must stay narrow.
struct Unwidenable : std::exception {};

/// Whether nothing in the body leaves, calls, or happens under a condition but selects and loads.
bool is_plain(LoopBody& body);

/// A register that one iteration writes and the next reads, other than a counter.
struct Carried {
  enum class Kind : u8 {
    delay,      // it only holds a value of an earlier iteration
    reduction,  // its terms can be combined in any order
    serial,     // a short chain of floats, which runs iteration by iteration
  };

  Slot slot;
  Ref first;  // its value as an iteration begins
  Ref next;
  Kind kind = Kind::delay;
  // For a reduction
  Op op = Op::count;
  Lane lane{};  // for the sum of a vector, u64 stands for the guest's doublewords
  std::optional<Lane> extension{};  // to 64 bits, after each step
};

class Dependences {
 public:
  Dependences(LoopBody& body, bool on_vectors);

  [[nodiscard]] const Carried* find(Slot slot) const;
  [[nodiscard]] bool is_serial(Ref ref) const { return (sources_[ref] & serial_) != 0; }
  /// The step of the body that a load is.
  [[nodiscard]] int step_of(Ref load) const { return load_steps_.at(load); }
  /// Whether an infinite or NaN value would show in a later result, whose check then covers it.
  [[nodiscard]] bool propagates(Ref ref) const { return propagates_[ref]; }

  std::vector<Carried> carried;
  /// For each step: if it loads what this iteration has stored, the step that did; or else -1.
  std::vector<int> forwarded;
  /// What must be computed even if nothing uses it, for the flags that it may raise.
  std::vector<Ref> effects;

 private:
  void find_forwarding();
  void find_carried();
  void trace_sources();
  void find_effects();
  void classify(bool on_vectors);
  bool is_reduction(Carried& candidate, Ref ref, bool is_outermost) const;
  [[nodiscard]] u64 bit_of(const Carried& own) const { return u64{1} << (&own - carried.data()); }

  LoopBody& body_;
  std::map<Ref, int> load_steps_;
  std::vector<u64> sources_;  // by value: a bit for each carried register that it depends on
  std::vector<bool> propagates_;
  u64 serial_ = 0;
};

}  // namespace synth::jit::wide

// One iteration of a simple loop, translated on the side to learn what it does. A simple loop ends
// in a branch to its head, and has no other branch but forward ones.
#pragma once

#include <map>
#include <memory>

#include "jit/induction.hpp"
#include "jit/region.hpp"

namespace synth::jit {

class LoopBody {
 public:
  /// Registers that are taken to hold these values.
  using Constants = std::map<Slot, V128>;

  struct Step {
    u64 pc;
    Access access;
    Ref value;      // loaded or stored
    Ref condition;  // the flag under which it happens, or none
  };

  /// Null unless a simple loop begins at `head` whose trips can be counted in advance. Both sides
  /// of its inner branches are translated, and joined by selects.
  static std::unique_ptr<LoopBody> find(const Text& text, Mode mode, u64 head,
                                        bool unguarded_floats = false,
                                        const Constants& constants = {});

  /// The same for a loop's own words, on the guess that its inner branches are taken. What they
  /// skip is an exit. Floats are unguarded.
  static std::unique_ptr<LoopBody> find_shortest_way(const Text& loop, Mode mode);

  LoopBody(Isa isa, Mode mode) : machine(builder, isa, mode) { builder.add_block(1); }

  const Instr& operator[](Ref ref) const { return function[ref]; }
  /// The loop's own words.
  [[nodiscard]] Text text() const { return text_; }
  [[nodiscard]] int length() const { return static_cast<int>(text_.words.size()); }

  Function function;
  Builder builder{function};
  IrMachine machine;  // its values are those at the end
  Inductions inductions{machine};
  std::vector<Step> steps;        // the accesses, in order
  std::map<Ref, Ref> conditions;  // likewise, of the guest_floats that have one
  /// The flags that end the loop early or may fault. The rest of the body takes them to be clear.
  std::vector<Ref> exits;
  bool has_breaks = false;
  bool has_inner_branches = false;
  SlotSet written_before_exits;  // some of these, under a condition
  /// The loop goes on while this holds. Its two sides come `closing` nearer in each iteration.
  Condition repeats{};
  s64 closing = 0;

 private:
  struct Arrival {
    Ref flag;
    SlotValues values;
  };

  /// Branches past `end` leave the loop.
  bool translate(const Text& text, u64 head, u64 end);
  void note_instructions(Ref first, Ref condition);

  void join(const Arrival& arrival, bool is_first);
  bool find_count(Ref taken);

  bool skips_ = false;
  Text text_{};
  std::multimap<u64, Arrival> ahead_;
};

}  // namespace synth::jit

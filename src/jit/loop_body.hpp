// One iteration of a simple loop, translated on the side to learn what it does. A simple loop ends
// in a branch to its head, and has no other branch but forward ones that stay inside.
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
    Access access;
    Ref value;  // loaded or stored
    bool is_conditional;
  };

  /// Null unless a simple loop begins at `head` whose trips can be counted in advance. Both sides
  /// of its inner branches are translated, and joined by selects.
  static std::unique_ptr<LoopBody> find(const Text& text, Mode mode, u64 head,
                                        bool unguarded_floats = false,
                                        const Constants& constants = {});

  LoopBody(Isa isa, Mode mode) : machine(builder, isa, mode) {}

  const Instr& operator[](Ref ref) const { return function[ref]; }
  /// The loop's own words.
  [[nodiscard]] Text text() const { return text_; }
  [[nodiscard]] int length() const { return static_cast<int>(text_.words.size()); }

  Function function;
  Builder builder{function};
  IrMachine machine;  // its values are those at the end
  Inductions inductions{machine};
  std::vector<Step> steps;  // the accesses, in order
  bool has_branches = false;
  bool has_conditional_effects = false;  // besides stores
  /// The loop goes on while this holds. Its two sides come `closing` nearer in each iteration.
  Condition repeats{};
  s64 closing = 0;

 private:
  struct Arrival {
    Ref flag;
    SlotValues values;
  };

  bool translate(const Text& text, u64 head);
  void join(const Arrival& arrival, bool is_first);
  bool find_count(Ref taken);

  Text text_{};
};

}  // namespace synth::jit

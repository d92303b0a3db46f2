// What the values of a Function are for a core that is about to run it.
#pragma once

#include "jit/ir.hpp"

namespace synth::jit {

class Present {
 public:
  Present(const Function& function, const machine::State& state) : f_(function), state_(state) {}

  /// Nothing if the value is loaded from the guest's memory.
  std::optional<V128> value(Ref ref);

 private:
  std::optional<V128> evaluate(Ref ref);

  const Function& f_;
  const machine::State& state_;
  std::map<Ref, std::optional<V128>> known_;
};

}  // namespace synth::jit

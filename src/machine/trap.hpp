#pragma once

#include <stdexcept>

namespace synth::machine {

/// A broken rule of the machine. The runtime adds the processor and the place to make a Fault.
class Trap : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace synth::machine

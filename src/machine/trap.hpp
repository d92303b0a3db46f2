// What an instruction throws when it cannot go on.
#pragma once

#include <stdexcept>

#include "machine/quadword.hpp"

namespace synth::machine {

class Core;

/// An instruction that has run. A proxy command has no core.
struct Site {
  const Core* core = nullptr;
  u64 pc = 0;
};

/// A broken rule of the machine. The runtime adds the processor and the place to make a Fault.
class Trap : public std::runtime_error {
 public:
  /// As the bits of an SPU's status register.
  enum class Cause : u8 { other = 0, halt = 4, instruction = 0x20, channel = 0x40 };

  explicit Trap(const std::string& rule, Cause cause = Cause::other)
      : std::runtime_error(rule), cause(cause) {}

  Cause cause;
  /// The instruction at fault, if it queued a command and the core has gone on since.
  Site issuer;
  /// The other side of a race.
  Site rival;
};

}  // namespace synth::machine

// Every exception that synth throws at its user. A bug in synth itself is a std::logic_error.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace synth {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The program being built is wrong.
class SynthesisError : public Error {
 public:
  using Error::Error;
};

/// An operand or argument is of the wrong type.
class TypeError : public Error {
 public:
  using Error::Error;
};

/// An argument has the right type and an unusable value.
class ValueError : public Error {
 public:
  using Error::Error;
};

class TimeoutError : public Error {
 public:
  using Error::Error;
};

/// The running program broke a rule of the machine.
class Fault : public Error {
 public:
  Fault(const std::string& message, std::uint64_t pc) : Error(message), pc_(pc) {}
  /// The guest address of the instruction at fault.
  [[nodiscard]] std::uint64_t pc() const { return pc_; }

 private:
  std::uint64_t pc_;
};

/// The running program waits for something that nobody can supply.
class Deadlock : public Fault {
 public:
  using Fault::Fault;
};

}  // namespace synth

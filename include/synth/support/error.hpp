// Every exception that synth throws at its user. A bug in synth itself is a std::logic_error.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

#include "synth/support/registers.hpp"
#include "synth/support/where.hpp"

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
  struct Details {
    std::string processor;  // such as "SPU 3" or "PPE thread 0"
    std::uint64_t pc = 0;
    std::string instruction;
    Where where;  // the user's line, if that is known
    std::string rule;
    Registers registers;
  };

  Fault(const std::string& message, Details details)
      : Error(message), details_(std::make_shared<Details>(std::move(details))) {}
  /// The guest address of the instruction at fault.
  [[nodiscard]] std::uint64_t pc() const { return details_->pc; }
  [[nodiscard]] const Details& details() const { return *details_; }

 private:
  std::shared_ptr<const Details> details_;
};

/// The running program waits for something that nobody can supply.
class Deadlock : public Fault {
 public:
  using Fault::Fault;
};

}  // namespace synth

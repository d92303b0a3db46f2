// Checks a call against a kernel's signature.
#pragma once

#include "object/program.hpp"
#include "runtime/arrays.hpp"
#include "synth/runtime/call.hpp"

namespace synth::runtime {

struct BoundArguments {
  struct Value {
    Scalar scalar;
    int array = -1;  // if set, the value is this array's address
  };

  std::vector<MappedArray> arrays;
  /// In passing order, without the rank and the number of workers.
  std::vector<Value> values;
};

/// Throws TypeError or ValueError, naming the parameter.
BoundArguments bind_arguments(const object::Program& program, std::span<const Argument> arguments,
                              int workers);

}  // namespace synth::runtime

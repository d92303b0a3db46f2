// Sets up memory and cores for a program as its ABI asks, and reads the results back.
#pragma once

#include <memory>

#include "machine/core.hpp"
#include "runtime/arguments.hpp"
#include "synth/runtime/processor.hpp"

namespace synth::runtime {

struct Launch {
  int workers;
  bool returns_float;
  Model model;
};

/// Main storage with the low region filled: for the PPE, the text and a stack for each worker.
std::unique_ptr<machine::Memory> make_memory(const object::Program& program, int workers);

/// A core at the program's entry, with its arguments in place.
std::unique_ptr<machine::Core> make_core(const object::Program& program, machine::Memory& memory,
                                         const BoundArguments& arguments, int rank,
                                         const Launch& launch);

Result read_result(const object::Program& program, const machine::Core& core, bool returns_float);

}  // namespace synth::runtime

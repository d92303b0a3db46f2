// What a host back end provides. x86/ is one; portable/ stands in on other machines.
#pragma once

#include "jit/executable.hpp"
#include "jit/ir.hpp"
#include "synth/isa/instruction.hpp"

namespace synth::jit::host {

bool available();

/// Where a region looks for the next one as it leaves: one entry or null for each word of text.
struct Links {
  const void* entries;
  u64 base;
  u64 size;
};

Executable compile(Function function, const Links& links);

struct Return {
  bool interpret;  // the instruction at the pc needs the interpreter
  bool inexact;    // a scalar float operation has rounded
};

/// Runs regions from `code` on, in the float mode that translations of `isa` assume.
Return run(const void* code, machine::State& state, Isa isa);

}  // namespace synth::jit::host

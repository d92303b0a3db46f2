// What a host back end provides. x86/ is one; portable/ stands in on other machines.
#pragma once

#include "jit/executable.hpp"
#include "jit/ir.hpp"
#include "synth/isa/instruction.hpp"

namespace synth::jit::host {

bool available();
/// In bytes.
int vector_size();

/// Where a region looks for the next one as it leaves: one entry or null for each word of text.
struct Links {
  const void* entries;
  u64 base;
  u64 size;
  const void* rungs;  // likewise for each rung, if the region is a counted loop
};

/// Gives nothing if a widened function needs what the host has no instructions for.
std::optional<Executable> compile(Function function, const Links& links);

struct Return {
  bool interpret;  // the instruction at the pc needs the interpreter
  bool inexact;    // a scalar float operation has rounded
  int rung;        // of the loop at the pc, which has yet to be translated; or -1
};

/// Runs regions from `code` on. The host must round as the singles of `isa` do.
Return run(const void* code, machine::State& state, Isa isa);

}  // namespace synth::jit::host

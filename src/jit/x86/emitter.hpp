// Lays out a Function as x86-64 code.
#pragma once

#include <asmjit/x86.h>

#include "jit/host.hpp"

namespace synth::jit::x86 {

inline constexpr int line_size = 64;

/// What a region returns, unless it is the number of a rung.
inline constexpr int link_next = -1, interpret_next = -2;

/// The code is called with the State in r15, may use every other register, and returns 1 in eax if
/// the next instruction needs the interpreter. `call_helper` calls rax with the variant in edx and
/// the operands in xmm13 to xmm15, keeps all allocated registers, and returns in xmm15.
void emit_function(asmjit::x86::Assembler& a, const Function& function, const host::Links& links,
                   const void* call_helper);

}  // namespace synth::jit::x86

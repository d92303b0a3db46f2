// The x86-64 back end's entry points, and its two bridges to and from C++.
#include "jit/host.hpp"

#include <xmmintrin.h>

#include <stdexcept>

#include "jit/x86/emitter.hpp"
#include "jit/x86/features.hpp"
#include "jit/x86/operands.hpp"
#include "jit/x86/passes.hpp"

namespace synth::jit::host {
namespace {

namespace ax = asmjit::x86;

class Thrower : public asmjit::ErrorHandler {
  void handleError(asmjit::Error /*error*/, const char* message,
                   asmjit::BaseEmitter* /*origin*/) override {
    throw std::logic_error(std::string("the JIT made bad host code: ") + message);
  }
};

Executable assemble(const std::function<void(ax::Assembler&)>& emit) {
  Thrower thrower;
  asmjit::CodeHolder code;
  code.init(asmjit::Environment::host());
  code.setErrorHandler(&thrower);
  ax::Assembler a(&code);
  a.addEncodingOptions(asmjit::EncodingOptions::kOptimizedAlign);
  emit(a);
  code.flatten();
  return {code.codeSize(), [&](std::span<std::byte> pages) {
            if (code.resolveUnresolvedLinks() != asmjit::kErrorOk ||
                code.relocateToBase(reinterpret_cast<u64>(pages.data())) != asmjit::kErrorOk ||
                code.copyFlattenedData(pages.data(), pages.size()) != asmjit::kErrorOk) {
              throw std::logic_error("the JIT cannot place its host code");
            }
          }};
}

/// int enter(const void* region, State* state). Regions start with the stack at a cache line, so
/// that no spilled vector straddles two.
void emit_enter(ax::Assembler& a) {
  const std::array saved{ax::rbx, ax::rbp, ax::r12, ax::r13, ax::r14, ax::r15};
  for (const auto& reg : saved) a.push(reg);
  a.mov(x86::state_register, ax::rsi);
  a.mov(ax::rax, ax::rsp);
  a.and_(ax::rsp, -x86::line_size);
  a.sub(ax::rsp, x86::line_size - 8);  // the call pushes the rest
  a.mov(ax::ptr(ax::rsp), ax::rax);
  a.call(ax::rdi);
  a.mov(ax::rsp, ax::ptr(ax::rsp));
  for (auto reg = saved.rbegin(); reg != saved.rend(); ++reg) a.pop(*reg);
  a.ret();
}

void emit_call_helper(ax::Assembler& a) {
  const std::array saved{ax::rcx, ax::rsi, ax::rdi, ax::r8, ax::r9, ax::r10, ax::r11};
  for (const auto& reg : saved) a.push(reg);
  a.sub(ax::rsp, 16 * x86::vector_registers);
  for (int i = 0; i < x86::vector_registers; ++i) a.vmovdqa(ax::ptr(ax::rsp, 16 * i), ax::xmm(i));
  for (int i = 0; i < 3; ++i) a.vmovdqa(ax::xmm(i), ax::xmm(x86::vector_registers + i));
  a.mov(ax::rdi, x86::state_register);
  a.mov(ax::esi, ax::edx);
  a.call(ax::rax);
  a.vmovdqa(x86::vector_scratch, ax::xmm0);
  for (int i = 0; i < x86::vector_registers; ++i) a.vmovdqa(ax::xmm(i), ax::ptr(ax::rsp, 16 * i));
  a.add(ax::rsp, 16 * x86::vector_registers);
  for (auto reg = saved.rbegin(); reg != saved.rend(); ++reg) a.pop(*reg);
  a.ret();
}

struct Bridges {
  Executable enter = assemble(emit_enter);
  Executable call_helper = assemble(emit_call_helper);
};

const Bridges& bridges() {
  // Never destroyed: a pool thread may still run code while the process exits.
  static const auto* const instance = new Bridges;
  return *instance;
}

}  // namespace

bool available() { return x86::has_baseline(); }

int vector_size() { return x86::has_avx512() ? 64 : 32; }

std::optional<Executable> compile(Function function, const Links& links) {
  sink_overwritten_slots(function);
  remove_dead_code(function);
  sink_cold_code(function);
  x86::legalize(function);
  if (function.vector_size > 16 &&
      std::ranges::count(function.instrs, Form::call, &Instr::form) != 0)
    return std::nullopt;
  x86::merge_logic(function);
  x86::preload_constants(function);
  x86::fold_operands(function);

  return assemble([&](ax::Assembler& a) {
    x86::emit_function(a, function, links, bridges().call_helper.start());
  });
}

// Clang's check looks for a type signature in front of the generated code.
#ifdef __clang__
[[clang::no_sanitize("function")]]
#endif
Return
run(const void* code, machine::State& state, Isa isa) {
  using Enter = int (*)(const void*, machine::State*);
  const auto enter = reinterpret_cast<Enter>(const_cast<std::byte*>(bridges().enter.start()));
  const bool counts_inexact = isa == Isa::ppc;
  if (const unsigned before = _mm_getcsr(); counts_inexact && (before & _MM_EXCEPT_INEXACT) != 0)
    _mm_setcsr(before & ~_MM_EXCEPT_INEXACT);
  const int outcome = enter(code, &state);
  return {outcome == x86::interpret_next,
          counts_inexact && (_mm_getcsr() & _MM_EXCEPT_INEXACT) != 0, std::max(outcome, -1)};
}

}  // namespace synth::jit::host

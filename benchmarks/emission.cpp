// Raw emission against asmjit's x86 Assembler. Each starts from nothing, checks and encodes a mix
// of arithmetic, loads and stores, and ends with a finished copy of its machine code.
#include <asmjit/x86.h>
#include <benchmark/benchmark.h>

#include <synth/synth.hpp>

namespace {

void emit_with_synth(benchmark::State& state) {
  using namespace synth::ppc;
  while (state.KeepRunningBatch(state.range(0))) {
    InstructionStream c;
    for (int i = 0; i < state.range(0); i += 4) {
      c.add(lwz(r5, i & 1020, r4));
      c.add(add(r3, r3, r5));
      c.add(addi(r3, r3, i & 1023));
      c.add(stw(r3, i & 1020, r4));
    }
    benchmark::DoNotOptimize(c.program());
  }
}
BENCHMARK(emit_with_synth)->Arg(100)->Arg(10'000)->Arg(1'000'000);

void emit_with_asmjit(benchmark::State& state) {
  using namespace asmjit::x86;
  while (state.KeepRunningBatch(state.range(0))) {
    asmjit::CodeHolder code;
    code.init(asmjit::Environment::host());
    Assembler a(&code);
    for (int i = 0; i < state.range(0); i += 4) {
      a.mov(ecx, dword_ptr(rsi, i & 1020));
      a.add(rax, rcx);
      a.add(rax, i & 1023);
      a.mov(dword_ptr(rsi, i & 1020), eax);
    }
    code.flatten();
    std::vector<std::byte> bytes(code.codeSize());
    code.copyFlattenedData(bytes.data(), bytes.size());
    benchmark::DoNotOptimize(bytes.data());
  }
}
BENCHMARK(emit_with_asmjit)->Arg(100)->Arg(10'000)->Arg(1'000'000);

}  // namespace

// The debugger, the profiler and their views, from C++.
#include <benchmark/benchmark.h>

#include <synth/synth.hpp>

namespace {

using namespace synth;

/// An endless loop of that many instructions with a label each, or else one trip of it.
Kernel labelled(const benchmark::State& state, bool is_endless = false) {
  std::string source;
  for (int i = 0; i < state.range(0); ++i) source += "at" + std::to_string(i) + ": ai $3,$3,1\n";
  return Processor().compile(spu::assemble(source + (is_endless ? "br at0" : "stop")));
}

void lengths(benchmark::internal::Benchmark* each) { each->Arg(300)->Arg(3000)->Arg(30'000); }

void take_profile(benchmark::State& state) {
  const Kernel kernel = labelled(state);
  while (state.KeepRunning()) benchmark::DoNotOptimize(kernel.profile());
}
BENCHMARK(take_profile)->Apply(lengths);

void show_profile(benchmark::State& state, std::string (Profile::*view)() const) {
  const Profile profile = labelled(state).profile();
  while (state.KeepRunning()) benchmark::DoNotOptimize((profile.*view)());
}
BENCHMARK_CAPTURE(show_profile, summary, &Profile::summary)->Apply(lengths);
BENCHMARK_CAPTURE(show_profile, listing, &Profile::listing)->Apply(lengths);
BENCHMARK_CAPTURE(show_profile, pipeline, &Profile::pipeline)->Apply(lengths);
BENCHMARK_CAPTURE(show_profile, timeline, &Profile::timeline)->Apply(lengths);
BENCHMARK_CAPTURE(show_profile, local_store, &Profile::local_store)->Apply(lengths);

void start_debugger(benchmark::State& state) {
  const Kernel kernel = labelled(state);
  while (state.KeepRunning()) benchmark::DoNotOptimize(Debugger(kernel).pc());
}
BENCHMARK(start_debugger)->Apply(lengths);

/// The command also gets the length of the code.
void use_debugger(benchmark::State& state, std::string (*command)(Debugger&, int)) {
  Debugger debugger(labelled(state, true));
  debugger.step(1024);
  const auto length = static_cast<int>(state.range(0));
  while (state.KeepRunning()) benchmark::DoNotOptimize(command(debugger, length));
}
std::string step(Debugger& debugger, int /*length*/) { return debugger.step().text; }
std::string registers(Debugger& debugger, int /*length*/) { return debugger.show_registers(); }
std::string memory(Debugger& debugger, int length) { return debugger.show_memory(0, length); }
std::string code(Debugger& debugger, int length) { return debugger.show_code(length); }
std::string trace(Debugger& debugger, int length) { return debugger.show_trace(length); }
BENCHMARK_CAPTURE(use_debugger, step, step)->Apply(lengths);
BENCHMARK_CAPTURE(use_debugger, registers, registers)->Apply(lengths);
BENCHMARK_CAPTURE(use_debugger, memory, memory)->Apply(lengths);
BENCHMARK_CAPTURE(use_debugger, code, code)->Apply(lengths);
BENCHMARK_CAPTURE(use_debugger, trace, trace)->Apply(lengths);

/// Each run is one trip to a breakpoint, and looks in vain at any watchpoint.
void run_debugger(benchmark::State& state) {
  Debugger debugger(labelled(state, true));
  debugger.break_at("at0");
  if (state.range(1) != 0) debugger.watch("r4");
  while (state.KeepRunning()) benchmark::DoNotOptimize(debugger.run());
}
BENCHMARK(run_debugger)->ArgsProduct({{300, 3000, 30'000}, {0, 1}})->ArgNames({"", "watch"});

}  // namespace

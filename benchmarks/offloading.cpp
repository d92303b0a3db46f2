// Offloading, simdizing and saving, from C++.
#include <benchmark/benchmark.h>

#include <synth/synth.hpp>

namespace {

using namespace synth;

enum Way : int { simdized, marked, unmarked };

Stream scaling(std::int64_t way) {
  ppc::InstructionStream c;
  auto a = c.array<float>("a");
  const auto all = syn_iter(c, a.size());
  for (const auto& i : way == simdized ? simdize(all) : way == marked ? parallel(all) : all)
    a[i] = vmadd(a[i], 0.5, 1);
  return way == simdized ? Stream(std::move(c)) : Stream(offload(c));
}

void build_scaling(benchmark::State& state) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(scaling(state.range(0)).words());
}
BENCHMARK(build_scaling)->DenseRange(simdized, unmarked);

void run_scaling(benchmark::State& state) {
  const auto spus = state.range(0) == simdized ? std::nullopt : std::optional(8);
  const Kernel kernel = Processor().compile(scaling(state.range(0)), {.n_spus = spus});
  std::vector<float> values(state.range(1), 3);
  while (state.KeepRunning()) kernel(std::span(values));
}
BENCHMARK(run_scaling)
    ->ArgsProduct({{simdized, marked, unmarked}, {1000, 10'000'000}})
    ->UseRealTime();

void save_and_load(benchmark::State& state) {
  std::vector<float> table(state.range(0));
  ppc::InstructionStream c;
  c.ret(c.array(std::span(table))[0]);
  while (state.KeepRunning()) benchmark::DoNotOptimize(from_bytes(to_bytes(c)));
}
BENCHMARK(save_and_load)->Arg(1)->Arg(10'000'000);

}  // namespace

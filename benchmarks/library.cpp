// The cost of each stage from C++: building, translating, calling and streaming.
#include <benchmark/benchmark.h>

#include <synth/synth.hpp>

namespace {

using namespace synth;

Stream add_reduce() {
  Stream c(Isa::ppc);
  auto total = var(c, 0);
  for (auto x : var_iter(c, c.array<std::int32_t>("a"))) total += x;
  c.ret(total);
  return c;
}

Stream squares() {
  Stream c(Isa::spu);
  for (auto x : parallel(vec_iter(c, c.array<float>("a")))) x = x * x;
  return c;
}

void build_statements(benchmark::State& state) {
  while (state.KeepRunningBatch(state.range(0))) {
    ppc::InstructionStream c;
    auto x = var(c, 1);
    for (int i = 0; i < state.range(0); ++i) x = x * 3 + i;
    c.ret(x);
    benchmark::DoNotOptimize(c.words());
  }
}
BENCHMARK(build_statements)->Arg(1000)->Arg(10'000)->Arg(100'000)->Arg(1'000'000);

void build_branches_in_a_loop(benchmark::State& state) {
  while (state.KeepRunningBatch(state.range(0))) {
    ppc::InstructionStream c;
    auto total = var(c, 1);
    const Array a = c.array<std::int32_t>("a");
    for (const auto& j : syn_range(c, a.size())) {
      for (int i = 0; i < state.range(0); ++i) c.if_(total > i, [&] { total += a[j + i]; });
    }
    c.ret(total);
    benchmark::DoNotOptimize(c.words());
  }
}
BENCHMARK(build_branches_in_a_loop)->Arg(1000)->Arg(10'000)->Arg(100'000);

void build_deep_expression(benchmark::State& state) {
  while (state.KeepRunningBatch(state.range(0))) {
    spu::InstructionStream c;
    const Expr k = c.param<float>("k");
    std::vector<Expr> x{k};
    for (int i = 0; i < state.range(0); ++i) x.push_back(i % 2 != 0 ? x[i] * k : k - x[i]);
    c.ret(x.back());
    benchmark::DoNotOptimize(c.words());
  }
}
BENCHMARK(build_deep_expression)->Arg(1000)->Arg(10'000)->Arg(100'000);

void build_and_first_call(benchmark::State& state) {
  const Processor proc;
  const std::vector<std::int32_t> values(1000, 1);
  while (state.KeepRunning())
    benchmark::DoNotOptimize(proc.execute<int>(add_reduce(), std::span(values)));
}
BENCHMARK(build_and_first_call);

void call_add_reduce(benchmark::State& state) {
  const Kernel kernel = Processor().compile(add_reduce());
  const std::vector<std::int32_t> values(state.range(0), 1);
  while (state.KeepRunning()) benchmark::DoNotOptimize(kernel(std::span(values)));
}
BENCHMARK(call_add_reduce)->Arg(1)->Arg(1000)->Arg(10'000'000);

void stream_on_eight_spus(benchmark::State& state) {
  const Kernel kernel = Processor().compile(squares(), {.n_spus = 8});
  std::vector<float> values(state.range(0), 1);
  while (state.KeepRunning()) kernel(std::span(values));
}
BENCHMARK(stream_on_eight_spus)->Arg(1000)->Arg(10'000'000)->UseRealTime();

}  // namespace

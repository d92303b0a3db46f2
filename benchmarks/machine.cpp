// Mail, DMA, atomics and launches from C++, each beside what the host itself needs for the same.
#include <benchmark/benchmark.h>

#include <condition_variable>
#include <cstring>
#include <mutex>
#include <synth/synth.hpp>
#include <thread>

namespace {

using namespace synth;

void mailbox_round_trip(benchmark::State& state) {
  spu::InstructionStream c;
  for ([[maybe_unused]] const auto& i : syn_iter(c, std::int64_t{1} << 40))
    spu_write_out_mbox(c, spu_read_in_mbox(c));
  Thread thread = Processor().compile(c).start().front();
  while (state.KeepRunning()) {
    thread.write_in_mbox(1);
    benchmark::DoNotOptimize(thread.read_out_mbox());
  }
}
BENCHMARK(mailbox_round_trip)->UseRealTime();

void condition_variable_round_trip(benchmark::State& state) {
  std::mutex mutex;
  std::condition_variable changed;
  enum class Turn : std::uint8_t { host, peer, nobody } turn = Turn::host;
  const auto pass = [&](Turn to, Turn own) {
    std::unique_lock lock(mutex);
    turn = turn == Turn::nobody ? turn : to;
    changed.notify_one();
    changed.wait(lock, [&] { return turn == own || turn == Turn::nobody; });
    return turn == own;
  };
  const std::jthread peer([&] {
    while (pass(Turn::host, Turn::peer)) {
    }
  });
  while (state.KeepRunning()) pass(Turn::peer, Turn::host);
  pass(Turn::nobody, Turn::nobody);
}
BENCHMARK(condition_variable_round_trip)->UseRealTime();

constexpr std::size_t block = spu::max_dma_size;

/// The arguments are the bytes of the array, and whether to put.
template <class T>
void dma_blocks(benchmark::State& state) {
  constexpr int length = block / sizeof(T);
  const std::int64_t passes = std::max<std::int64_t>((64 << 20) / state.range(0), 1);
  spu::InstructionStream c;
  const Array data = c.array<T>("data");
  const Array local = c.local_array<T>("local", {length});
  for ([[maybe_unused]] const auto& pass : syn_iter(c, passes)) {
    for (const auto& i : syn_range(c, 0, data.size(), length)) {
      (state.range(1) != 0 ? mfc_put : mfc_get)(c, local, data.address() + i * sizeof(T), {});
      mfc_wait_all(c, 1);
    }
  }
  const Kernel kernel = Processor().compile(c);
  std::vector<T> values(state.range(0) / sizeof(T), 1);
  while (state.KeepRunningBatch(passes * state.range(0) / static_cast<int>(block)))
    kernel(std::span(values));
}

void memcpy_blocks(benchmark::State& state) {
  std::vector<char> values(state.range(0), 1);
  alignas(128) std::array<char, block> local{};
  std::size_t size = block;
  benchmark::DoNotOptimize(size);  // so that the library's own code does the copy
  while (state.KeepRunningBatch(state.range(0) / static_cast<int>(block))) {
    for (std::size_t at = 0; at < values.size(); at += block) {
      state.range(1) != 0 ? std::memcpy(&values[at], local.data(), size)
                          : std::memcpy(local.data(), &values[at], size);
      benchmark::DoNotOptimize(local);
    }
  }
}

void in_and_out_of_cache(benchmark::internal::Benchmark* runs) {
  runs->ArgsProduct({{16 << 10, 512 << 10, 128 << 20}, {0, 1}});
}
BENCHMARK(memcpy_blocks)->Apply(in_and_out_of_cache);
BENCHMARK(dma_blocks<float>)->Apply(in_and_out_of_cache);
BENCHMARK(dma_blocks<std::uint8_t>)->Apply(in_and_out_of_cache);
BENCHMARK(dma_blocks<double>)->Apply(in_and_out_of_cache);

/// The argument says whether the run is asynchronous.
void launch_eight_spus(benchmark::State& state) {
  const Kernel kernel = Processor().compile(spu::assemble("stop"), {.n_spus = 8});
  while (state.KeepRunning()) {
    if (state.range(0) == 0) {
      kernel();
    } else {
      for (Thread& thread : kernel.start()) thread.join();
    }
  }
}
BENCHMARK(launch_eight_spus)->Arg(0)->Arg(1)->UseRealTime();

void launch_eight_threads(benchmark::State& state) {
  while (state.KeepRunning()) {
    std::array<std::jthread, 8> threads;
    for (std::jthread& thread : threads) thread = std::jthread([] {});
  }
}
BENCHMARK(launch_eight_threads)->UseRealTime();

/// The same work on two host threads, shared among this many SPUs.
void spus_on_two_cores(benchmark::State& state) {
  spu::InstructionStream c;
  for (auto x : parallel(vec_iter(c, c.array<std::uint32_t>("a")))) {
    auto hash = var(c, x);
    for (int round = 0; round < state.range(1); ++round) hash = (hash ^ (hash >> 7)) + (hash << 3);
    x = hash;
  }
  const Kernel kernel =
      Processor({.threads = 2}).compile(c, {.n_spus = static_cast<int>(state.range(0))});
  std::vector<std::uint32_t> values(10'000'000, 1);
  while (state.KeepRunning()) kernel(std::span(values));
}
BENCHMARK(spus_on_two_cores)->ArgsProduct({{2, 8}, {1, 16}})->UseRealTime();

/// Each step is the work of one SPU.
void run_steps(benchmark::State& state, auto step) {
  constexpr int steps = 10'000;
  spu::InstructionStream c;
  const Array shared = c.array<std::int32_t>("shared");
  for ([[maybe_unused]] const auto& i : syn_iter(c, steps)) step(c, shared);
  const Kernel kernel = Processor().compile(c, {.n_spus = static_cast<int>(state.range(0))});
  std::array<std::int32_t, 32> values{};
  while (state.KeepRunningBatch(steps * state.range(0))) kernel(std::span(values));
}

void signal_in_a_ring(benchmark::State& state) {
  run_steps(state, [](Stream& c, const Array& /*shared*/) {
    c.if_(c.rank() != 0, [&] { spu_read_signal(c, 1); });
    spu_send_signal(c, selb(c.rank() + 1 < c.n_workers(), c.rank() + 1, 0), 1, 1);
    c.if_(c.rank() == 0, [&] { spu_read_signal(c, 1); });
  });
}
BENCHMARK(signal_in_a_ring)->Arg(6)->UseRealTime();

void atomic_addition(benchmark::State& state) {
  run_steps(state, [](Stream& /*c*/, const Array& shared) { atomic_add(shared[0], 1); });
}
BENCHMARK(atomic_addition)->Arg(1)->Arg(8)->UseRealTime();

void mutex_section(benchmark::State& state) {
  run_steps(state, [](Stream& c, const Array& shared) { c.mutex(shared[0], [] {}); });
}
BENCHMARK(mutex_section)->Arg(1)->Arg(8)->UseRealTime();

void barrier_of_workers(benchmark::State& state) {
  run_steps(state, [](Stream& c, const Array& /*shared*/) { c.barrier(); });
}
BENCHMARK(barrier_of_workers)->Arg(2)->Arg(8)->UseRealTime();

}  // namespace

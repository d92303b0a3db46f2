// SPUs, PPE threads and the host at work together, on several host threads. TSan runs these.
#include <numeric>
#include <thread>

#include "testing.hpp"

namespace synth::testing {
namespace {

Processor on_threads(Engine engine) { return Processor({.engine = engine, .threads = 3}); }

/// Eight SPUs and a PPE thread run what `build` records on the shared array.
void on_nine_workers(const Processor& proc, std::span<std::int32_t> shared, auto build) {
  Group group(proc);
  for (const Isa isa : {Isa::spu, Isa::ppc}) {
    Stream c(isa);
    build(c, c.array<std::int32_t>("shared"));
    group.add(c, isa == Isa::spu ? RunOptions{.n_spus = 8} : RunOptions{}, shared);
  }
  group.run();
}

}  // namespace

TEST_CASE("no atomic addition is lost") {
  const auto each = static_cast<int>(
      std::min<std::uint64_t>(100'000, 100 * setting("SYNTH_RANDOM_PROGRAMS", 1500)));
  std::array<std::int32_t, 1> counter{};
  on_nine_workers(on_threads(EACH_ENGINE()), counter, [&](Stream& c, const Array& shared) {
    for ([[maybe_unused]] const auto& i : syn_iter(c, each)) atomic_add(shared[0], 1);
  });
  CHECK(counter[0] == 9 * each);
}

TEST_CASE("a mutex and a barrier hold across programs") {
  std::array<std::int32_t, 4> state{};
  on_nine_workers(on_threads(EACH_ENGINE()), state, [](Stream& c, const Array& shared) {
    for (const auto& turn : syn_iter(c, 50)) {
      c.mutex(shared[0], [&] { shared[1] += 1; });
      c.barrier(shared[2], 9);
      c.if_(atomic_load(shared[1]) != 9 * (turn + 1), [&] { atomic_exchange(shared[3], 1); });
      c.barrier(shared[2], 9);
    }
  });
  CHECK(state == std::array{0, 450, 100 << 8, 0});
}

TEST_CASE("blocks go round a ring of local stores, and the workers combine them") {
  spu::InstructionStream c;
  const Array data = c.array<std::int32_t>("data");
  const Array own = c.local_array<std::int32_t>("own", {64});
  const Array inbox = c.local_array<std::int32_t>("inbox", {64});
  const Expr next = (c.rank() + 1) % c.n_workers();
  const Array part = data.slice({c.rank(), {}, 6});
  dma_copy(c, own, part);
  for ([[maybe_unused]] const auto& lap : syn_iter(c, 60)) {
    c.barrier();
    mfc_put(c, own, inbox.on_spu(next));
    mfc_wait_all(c, 1);
    spu_send_signal(c, next, 2, 1);
    spu_read_signal(c, 2);
    for (auto [x, y] : zip_iter(c, vec_iter(c, own), vec_iter(c, inbox))) x = y + 1;
  }
  dma_copy(c, part, own);
  std::vector<std::int32_t> values(384);
  std::iota(values.begin(), values.end(), 0);
  std::vector<std::int32_t> expected(384);
  std::iota(expected.begin(), expected.end(), 60);
  on_threads(EACH_ENGINE()).execute(c, {.n_spus = 6}, std::span(values));
  CHECK(values == expected);
}

TEST_CASE("a PPE thread starts SPUs and trades mail with them") {
  spu::InstructionStream worker;
  spu_write_out_mbox(worker, spu_read_in_mbox(worker) * 2);
  ppc::InstructionStream driver;
  auto total = var(driver, 0);
  for (const auto& i : syn_iter(driver, 200)) {
    const Expr number = i & 3;
    driver.while_([&] { return (spu_read_problem_state(driver, number, spu::PS_STATUS) & 1) != 0; },
                  [] {});
    spu_write_problem_state(driver, number, spu::PS_NEXT_PC, 0);
    spu_write_problem_state(driver, number, spu::PS_RUN_CONTROL, 1);
    spu_send_mail(driver, number, i);
    total += spu_receive_mail(driver, number);
  }
  driver.ret(total);
  Group group(on_threads(EACH_ENGINE()));
  group.add(worker, {.n_spus = 4, .start = false});
  group.add(driver);
  CHECK(group.run()[1].as<int>() == 199 * 200);
}

TEST_CASE("host threads look into SPUs that run, and give one new programs") {
  spu::InstructionStream listener;
  listener.while_([&] { return spu_wait_for_event(listener, spu::EVENT_SIGNAL_1) != 0; },
                  [&] { spu_write_out_intr_mbox(listener, spu_read_signal(listener, 1)); });
  spu::InstructionStream doubler;
  for (auto x : vec_iter(doubler, doubler.array<std::int32_t>("a"))) x = x + x;
  Group group(on_threads(EACH_ENGINE()));
  group.add(spu::assemble("1: ai $3,$3,1; stqa $3,0x100; br 1b"));
  group.add(listener);
  group.add(spu::assemble(""), {.start = false});
  auto threads = group.start();
  bool consistent = true;
  unsigned echoed = 0;
  std::array<std::int32_t, 5> values{1, 1, 1, 1, 1};
  {
    const std::jthread watcher([&] {
      for (int i = 0; i < 10; ++i) {
        threads[0][0].suspend();
        std::array<std::uint32_t, 1> stored{};
        threads[0][0].read_local_store(0x100, std::span<std::uint32_t>(stored));
        consistent &= std::get<Quadword>(threads[0][0].read_registers()["r3"])[0] - stored[0] <= 1;
        threads[0][0].resume();
      }
    });
    const std::jthread signaller([&] {
      for (unsigned i = 0; i < 20; ++i) {
        threads[1][0].write_signal(1, i);
        echoed += wait_for_any(threads[1])[0].read_out_intr_mbox() == i ? 1 : 0;
      }
    });
    for (int i = 0; i < 10; ++i) {
      threads[2][0].load(doubler, std::array{Argument(std::span(values))});
      threads[2][0].start();
      threads[2][0].join();
    }
  }
  CHECK(consistent);
  CHECK(echoed == 20);
  CHECK(values[4] == 1024);
}

TEST_CASE("a fault has its details in C++ too") {
  spu::InstructionStream c;
  const Array local = c.local_array<float>("local", {4});
  mfc_get(c, local, c.array<float>("a"));
  const int line = __LINE__ + 1;
  c.ret(local[0]);
  const std::array<float, 4> values{};
  try {
    Processor({.engine = EACH_ENGINE(), .check = true}).execute(c, std::span(values));
    FAIL("the race was missed");
  } catch (const Fault& fault) {
    CHECK(fault.details().processor == "SPU 0");
    CHECK(fault.details().where.line == line);
    CHECK(fault.details().registers.size() == 130);
  }
}

}  // namespace synth::testing

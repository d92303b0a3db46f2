#include <cfenv>
#include <thread>

#include "testing.hpp"

namespace synth::testing {
namespace {

using namespace std::chrono_literals;

Stream endless(Isa isa) {
  Stream c(isa);
  c.add(isa == Isa::ppc ? ppc::b(0) : spu::br(0));
  return c;
}

}  // namespace

TEST_CASE("a fault names the array, and the processor works afterwards") {
  const Processor proc({.engine = EACH_ENGINE()});
  ppc::InstructionStream c;
  c.add(ppc::lwzx(3, 3, 4));
  const std::array<std::int32_t, 3> values{7, 8, 9};
  CHECK_ERROR(Fault, proc.execute(c, std::span(values), 12),
              "load of 4 bytes at offset 12 is outside array 'argument 1' of 12 bytes");
  CHECK(proc.execute<int>(c, std::span(values), 8) == 9);
}

TEST_CASE("an endless loop times out on any number of workers") {
  const Processor proc({.engine = EACH_ENGINE()});
  CHECK_THROWS_AS(proc.execute(endless(Isa::ppc), {.timeout = 10ms}), TimeoutError);
  CHECK_THROWS_AS(proc.execute(endless(Isa::spu), {.n_spus = 8, .timeout = 10ms}), TimeoutError);
}

TEST_CASE("the poll function can end a run") {
  const Processor proc({.engine = EACH_ENGINE(), .poll = [] { throw std::range_error("enough"); }});
  CHECK_THROWS_AS(proc.execute(endless(Isa::spu), {.n_spus = 2}), std::range_error);
}

TEST_CASE("a thread can be suspended, resumed and stopped") {
  const Processor proc({.engine = EACH_ENGINE()});
  Thread thread = proc.compile(endless(GENERATE(Isa::ppc, Isa::spu))).start().front();
  thread.suspend();
  CHECK_THROWS_AS(thread.join(1ms), TimeoutError);
  thread.resume();
  CHECK_FALSE(thread.done());
  thread.stop();
  CHECK(thread.join().lanes == 0);
}

TEST_CASE("eight SPUs answer mail from eight host threads") {
  const Processor proc({.engine = EACH_ENGINE(), .threads = 2});
  constexpr unsigned rounds = 200;
  spu::InstructionStream c;
  for ([[maybe_unused]] const auto& round : syn_iter(c, rounds))
    spu_write_out_mbox(c, spu_read_in_mbox(c) + c.rank());
  std::vector<Thread> spus = proc.compile(c, {.n_spus = 8}).start();
  std::array<unsigned, 8> right{};
  {
    std::vector<std::jthread> hosts;
    for (unsigned rank = 0; rank < 8; ++rank) {
      hosts.emplace_back([&, rank] {
        for (unsigned i = 0; i < rounds; ++i) {
          spus[rank].write_in_mbox(i);
          right[rank] += spus[rank].read_out_mbox() == i + rank ? 1 : 0;
        }
        spus[rank].join();
      });
    }
  }
  CHECK(std::ranges::count(right, rounds) == 8);
}

TEST_CASE("host threads share one kernel") {
  const Processor proc({.engine = EACH_ENGINE()});
  ppc::InstructionStream c;
  for (auto x : parallel(var_iter(c, c.array<std::int64_t>("a")))) x += 1;
  const Kernel increment = proc.compile(c, {.n_threads = 3});
  std::vector<std::vector<std::int64_t>> arrays(4, std::vector<std::int64_t>(1000));
  {
    std::vector<std::jthread> hosts;
    hosts.reserve(arrays.size());
    for (auto& array : arrays) {
      hosts.emplace_back([&] {
        for (int i = 0; i < 50; ++i) increment(std::span(array));
      });
    }
  }
  for (const auto& array : arrays) CHECK(std::ranges::count(array, 50) == 1000);
}

TEST_CASE("a synchronous wait for mail is a deadlock") {
  const Processor proc({.engine = EACH_ENGINE()});
  spu::InstructionStream c;
  spu_read_in_mbox(c);
  const int n_spus = GENERATE(1, 4);
  CHECK_ERROR(Deadlock, proc.execute(c, {.n_spus = n_spus}), "waits on channel SPU_RdInMbox");
}

TEST_CASE("code that changes itself runs as changed, for that run alone") {
  const Processor proc({.engine = EACH_ENGINE()});
  const std::uint32_t patch = ppc::addi(3, 3, 100).word();
  ppc::InstructionStream c;
  for (const Instruction& instruction :
       {ppc::li(3, 0), ppc::li(5, 3), ppc::mtctr(5), ppc::lis(4, patch >> 16),
        ppc::ori(4, 4, patch & 0xFFFF), ppc::bl(4), ppc::mflr(5), ppc::addi(3, 3, 1),
        ppc::stw(4, 4, 5), ppc::bdnz(-8)}) {
    c.add(instruction);
  }
  CHECK(proc.execute<int>(c) == 201);
  CHECK(proc.execute<int>(c) == 201);
}

TEST_CASE("the caller's rounding mode neither matters nor changes") {
  const Processor proc({.engine = EACH_ENGINE()});
  ppc::InstructionStream c;
  c.ret(vector(c, 1.0) + c.param<float>("tiny"));
  std::fesetround(FE_UPWARD);
  const auto sum = proc.execute<std::array<float, 4>>(c, 1e-20);
  const volatile float one = 1;
  const volatile float own = one + 1e-20F;
  std::fesetround(FE_TONEAREST);
  CHECK(sum[0] == 1);
  CHECK(own > 1);
}

}  // namespace synth::testing

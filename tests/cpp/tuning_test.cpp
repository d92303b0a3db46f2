// The optimiser, the cycle model and the debugger, under the sanitizers too.
#include <algorithm>

#include "random_loops.hpp"
#include "testing.hpp"

namespace synth::testing {
namespace {

spu::InstructionStream squares() {
  spu::InstructionStream c;
  const Array data = c.array<float>("data");
  for (auto x : parallel(vec_iter(c, data))) x = x * x;
  return c;
}

/// The local store above the code, once the program has stopped.
std::vector<std::byte> run_to_the_end(const RandomLoop& loop, const std::vector<u32>& words) {
  constexpr std::size_t data = 0x4000;
  Sandbox sandbox(Isa::spu, Engine::interpreter, words);
  loop.prepare(sandbox);
  static_cast<machine::Spu&>(sandbox.core()).is_powerxcell = true;
  for (int slices = 0; slices < 4 && sandbox.core().status == machine::Status::running; ++slices)
    sandbox.run_slice();
  const machine::Storage& store = sandbox.core().code();
  if (sandbox.core().status != machine::Status::stopped) return {};
  return {store.data() + data, store.data() + store.size()};
}

}  // namespace

TEST_CASE("scheduled random loops leave the same local store") {
  int compared = 0;
  for (u64 seed = 1; seed < 900; seed += 3) {
    const RandomLoop loop(Isa::spu, seed);
    const auto expected = run_to_the_end(loop, loop.words);
    const Stream fast = schedule(spu::assemble(spu::disassemble(loop.words)));
    CAPTURE(seed);
    CHECK(std::ranges::equal(run_to_the_end(loop, fast.words()), expected));
    compared += expected.empty() ? 0 : 1;
  }
  CHECK(compared > 250);
}

TEST_CASE("a profile accounts for every cycle") {
  std::vector<float> values(20'000, 3);
  spu::InstructionStream c = squares();
  const Profile fast = Processor().profile(c, {.n_spus = 3}, std::span(values));
  c.set_optimize(false);
  const Profile slow = Processor().profile(c, {.n_spus = 3}, std::span(values));
  CHECK(std::ranges::count(values, 81.0F) == 20'000);
  CHECK(fast.causes.total() == 3 * fast.cycles);
  CHECK(2 * fast.cycles < slow.cycles);
  CHECK(slow.causes[Cause::branch_miss] > 18 * 4'900);
  for (const std::string& view :
       {fast.summary(), fast.listing(), fast.pipeline(), fast.timeline(), fast.local_store()})
    CHECK(std::ranges::count(view, '\n') > 3);
  CHECK(preview(c).listing().find("fm ") != std::string::npos);
}

TEST_CASE("a debugger steps, watches and runs typed instructions") {
  const Kernel kernel = Processor().compile(ppc::assemble("li 3,5; top: addi 3,3,1; blr"));
  Debugger debugger(kernel);
  debugger.break_at("top");
  CHECK(debugger.run().reason == Debugger::Stop::Reason::breakpoint);
  CHECK(debugger.show_registers({"r3"}, DType::int64) == "r3    5*\n");
  CHECK(debugger.execute("mulli 3,3,8").ends_with("28*\n"));
  debugger.watch("r3");
  CHECK(debugger.run().reason == Debugger::Stop::Reason::watchpoint);
  CHECK(debugger.show_trace(1).find("addi") != std::string::npos);
  CHECK(debugger.step().reason == Debugger::Stop::Reason::finished);
  CHECK(debugger.results().as<int>() == 41);
}

}  // namespace synth::testing

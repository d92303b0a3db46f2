// The JIT against the interpreter. SYNTH_RANDOM_PROGRAMS sets the number of programs, and
// SYNTH_FIRST_SEED the first.
#include <fmt/core.h>

#include <cstdlib>
#include <cstring>

#include "isa/syntax.hpp"
#include "machine/trap.hpp"
#include "random_floats.hpp"
#include "random_loops.hpp"
#include "testing.hpp"

namespace synth::testing {
namespace {

/// All that the guest can see, at one fault or at the end.
struct Observation {
  std::string event;
  machine::State state;
};

struct Trace {
  std::vector<Observation> observations;
  u64 instructions = 0;
  bool finished = true;
};

Observation observe(const Sandbox& sandbox, std::string event) {
  machine::State state = sandbox.state();
  for (const auto hidden : {slot::budget, slot::windows, slot::local_store, slot::spu_object})
    state[hidden] = 0;
  if (sandbox.core().isa == Isa::ppc) {
    for (int i = 0; i < 3; ++i) state[slot::pending_operand(i)] = {};
    state[slot::saturated] = V128::all<u32>(state[slot::saturated].is_zero() ? 0 : 1);
  }
  return {std::move(event), state};
}

/// Steps over each instruction that faults.
Trace run(Sandbox& sandbox, u64 text_size, int max_slices) {
  Trace trace;
  machine::State& state = sandbox.state();
  const u64 text = state.pc;
  while (trace.observations.size() < 60) {
    std::string fault;
    try {
      sandbox.run_slice();
    } catch (const machine::Trap& trap) {
      fault = trap.what();
    }
    trace.instructions += runtime::Executor::time_slice - state[slot::budget];
    if (fault.empty() && sandbox.core().status == machine::Status::running) {
      if (--max_slices == 0) return {.finished = false};
      continue;
    }
    trace.observations.push_back(observe(sandbox, fault));
    if (fault.empty() || state.pc - text >= text_size) break;
    state.pc += 4;
  }
  return trace;
}

std::string difference(const Observation& a, const Observation& b) {
  std::string text;
  const auto compare = [&](const std::string& name, const std::string& x, const std::string& y) {
    if (x != y) text += fmt::format("{}: interpreter {}, JIT {}\n", name, x, y);
  };
  const auto vectors = [&](const std::string& name, V128 x, V128 y) {
    const auto show = [](V128 v) {
      return fmt::format("{:08x} {:08x} {:08x} {:08x}", +v.words[0], +v.words[1], +v.words[2],
                         +v.words[3]);
    };
    if (x != y) compare(name, show(x), show(y));
  };
  compare("event", a.event, b.event);
  compare("pc", fmt::format("{:x}", a.state.pc), fmt::format("{:x}", b.state.pc));
  vectors("fpscr", a.state.fpscr, b.state.fpscr);
  for (int i = 0; i < machine::int_slots; ++i) {
    if (a.state.ints[i] != b.state.ints[i])
      compare("integer slot " + std::to_string(i), fmt::format("{:x}", a.state.ints[i]),
              fmt::format("{:x}", b.state.ints[i]));
  }
  for (int i = 0; i < machine::vec_slots; ++i)
    vectors("vector slot " + std::to_string(i), a.state.vecs[i], b.state.vecs[i]);
  return text.empty() ? text : fmt::format("at pc {:x}\n{}", a.state.pc, text);
}

struct Tally {
  u64 instructions = 0;
  u64 widened = 0;
};

/// Returns what differs, or nothing.
std::string compare_engines(Isa isa, const auto& program, Tally& tally) {
  Sandbox reference(isa, Engine::interpreter, program.words);
  Sandbox translated(isa, Engine::jit, program.words);
  program.prepare(reference);
  program.prepare(translated);
  const Trace expected = run(reference, 4 * program.words.size(), 1);
  if (!expected.finished) return {};
  tally.instructions += expected.instructions;
  // A store into the text may end a slice after one instruction.
  const Trace actual =
      run(translated, 4 * program.words.size(), static_cast<int>(expected.instructions) + 1);
  // A widened group is charged as one iteration.
  tally.widened += 4 * actual.instructions < 3 * expected.instructions ? 1 : 0;
  for (std::size_t i = 0; i < std::min(expected.observations.size(), actual.observations.size());
       ++i) {
    if (auto text = difference(expected.observations[i], actual.observations[i]); !text.empty())
      return text;
  }
  if (expected.observations.size() != actual.observations.size())
    return "the engines end at different points";
  const machine::Storage& own = reference.core().code();
  const bool same = reference.arrays == translated.arrays &&
                    std::memcmp(own.data(), translated.core().code().data(), own.size()) == 0;
  return same ? "" : "the memories differ";
}

template <class Program>
Tally compare_many(Isa isa, u64 count) {
  const u64 first = setting("SYNTH_FIRST_SEED", 0);
  Tally tally;
  for (u64 seed = first; seed < first + count; ++seed) {
    const Program program(isa, seed);
    CAPTURE(seed);
    const std::string problem = compare_engines(isa, program, tally);
    if (!problem.empty()) FAIL(problem << isa::disassemble(isa, program.words));
  }
  fmt::print("compared {} {} instructions; {} of {} programs were widened\n", tally.instructions,
             isa == Isa::ppc ? "PPE" : "SPU", tally.widened, count);
  return tally;
}

}  // namespace

TEST_CASE("random programs leave the same registers, flags and memory in both engines",
          "[random]") {
  if (!jit::available()) return;
  const u64 count = setting("SYNTH_RANDOM_PROGRAMS", 1500);
  CHECK(compare_many<RandomProgram>(GENERATE(Isa::ppc, Isa::spu), count).instructions >
        100 * count);
}

TEST_CASE("so do random loops that widen", "[random]") {
  if (!jit::available()) return;
  const u64 count = 3 * setting("SYNTH_RANDOM_PROGRAMS", 1500);
  CHECK(compare_many<RandomLoop>(GENERATE(Isa::ppc, Isa::spu), count).widened > count / 5);
}

TEST_CASE("so do chains of SPU floats, which only the host's flags may check", "[random]") {
  if (!jit::available()) return;
  const u64 count = setting("SYNTH_RANDOM_PROGRAMS", 1500);
  CHECK(compare_many<RandomFloats>(Isa::spu, count).widened > count / 10);
}

}  // namespace synth::testing

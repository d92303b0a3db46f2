#include <numeric>

#include "testing.hpp"

using namespace synth;

TEST_CASE("an offloaded gather with a reduction gives the sequential result") {
  ppc::InstructionStream c;
  auto out = c.array<std::uint8_t>("out");
  auto picks = c.array<int>("picks");
  Var<std::int64_t> total(c, 0);
  const auto schedule = GENERATE(Schedule::static_, Schedule::dynamic, Schedule::guided);
  for (auto i : parallel(syn_iter(c, picks.size()), {schedule, 7})) {
    out[picks[i]] = (i & 127).astype(DType::uint8);
    total += picks[i];
  }
  c.ret(total);
  constexpr int count = 1009;
  std::vector<int> order(count);
  for (int i = 0; i < count; ++i) order[i] = i * 37 % count;
  std::vector<std::uint8_t> bytes(count);
  const Stream travelled = from_bytes(to_bytes(offload(c)));
  CHECK(Processor().execute<std::int64_t>(travelled, {.n_spus = 8}, std::span(bytes),
                                          std::span(order)) == count * (count - 1) / 2);
  for (int i = 0; i < count; ++i) REQUIRE(bytes[order[i]] == (i & 127));
}

TEST_CASE("a plain nest is mapped to the SPUs") {
  ppc::InstructionStream c;
  auto a = c.array<int>("a");
  auto b = c.array<int>("b");
  auto out = c.array<int>("out");
  for (auto i : syn_iter(c, out.size())) {
    for (auto k : syn_iter(c, b.size())) out[i] += a[i + k] * b[k];
  }
  const auto program = offload(c);
  CHECK(program.report().find("the nest is affine") != std::string::npos);
  std::vector<int> signal(1031), taps(29), filtered(1003);
  std::iota(signal.begin(), signal.end(), -500);
  std::iota(taps.begin(), taps.end(), 1);
  Processor().execute(program, {.n_spus = 3}, std::span(signal), std::span(taps),
                      std::span(filtered));
  for (int i = 0; i < std::ssize(filtered); ++i)
    REQUIRE(filtered[i] == std::inner_product(taps.begin(), taps.end(), signal.begin() + i, 0));
}

TEST_CASE("a simdized loop leaves its neighbours alone") {
  ppc::InstructionStream c;
  auto a = c.array<std::int16_t>("a");
  for (auto i : simdize(syn_range(c, 3, a.size() - 2))) a[i] += 5;
  std::vector<std::int16_t> values(100);
  Processor().execute(c, std::span(values));
  for (int i = 0; i < 100; ++i) REQUIRE(values[i] == (i >= 3 && i < 98 ? 5 : 0));
}

// The sum of ten million int32 on the PPE.
#include <iostream>
#include <numeric>

#include "engine_choice.hpp"

int main(int argc, char** argv) {
  synth::ppc::InstructionStream c;
  auto total = var(c, 0);
  for (auto x : var_iter(c, c.array<std::int32_t>("a"))) total += x;
  c.ret(total);

  std::vector<std::int32_t> values(10'000'000);
  std::iota(values.begin(), values.end(), 0);
  const synth::Processor proc(engine_choice(argc, argv));
  std::cout << proc.execute<std::int64_t>(c, std::span(values)) << '\n';
}

// x * x in place, streamed through the local stores of eight SPUs with double buffering.
#include <cmath>
#include <iostream>
#include <numeric>

#include "engine_choice.hpp"

int main(int argc, char** argv) {
  synth::spu::InstructionStream c;
  for (const auto& buffer : parallel(stream_buffer(c, c.array<float>("data")))) {
    for (auto x : vec_iter(c, buffer)) x = x * x;
  }

  std::vector<float> values(1'000'003);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 1000);
  const synth::Processor proc(engine_choice(argc, argv));
  proc.compile(c, {.n_spus = 8})(std::span(values));
  std::cout << values.back() << ' '
            << std::lround(std::accumulate(values.begin(), values.end(), 0.0)) << '\n';
}

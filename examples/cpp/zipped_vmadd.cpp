// r = x * y + z over four arrays, four floats at a time on VMX.
#include <cmath>
#include <iostream>
#include <numeric>

#include "engine_choice.hpp"

int main(int argc, char** argv) {
  synth::ppc::InstructionStream c;
  const auto xs = vec_iter(c, c.array<float>("x"));
  const auto ys = vec_iter(c, c.array<float>("y"));
  const auto zs = vec_iter(c, c.array<float>("z"));
  const auto rs = vec_iter(c, c.array<float>("r"));
  for (auto [x, y, z, r] : unroll(zip_iter(c, xs, ys, zs, rs), 3)) r = vmadd(x, y, z);

  constexpr int n = 1001;
  std::vector<float> ramp(n), twos(n, 2), ones(n, 1), out(n);
  std::iota(ramp.begin(), ramp.end(), 0.0F);
  const synth::Processor proc(engine_choice(argc, argv));
  proc.execute(c, std::span(ramp), std::span(twos), std::span(ones), std::span(out));
  std::cout << out.back() << ' ' << std::lround(std::accumulate(out.begin(), out.end(), 0.0))
            << '\n';
}

// Three SPUs square, add one and double. Blocks go from local store to local store.
#include <iostream>
#include <numeric>

#include "engine_choice.hpp"

namespace {

constexpr int block_length = 256, blocks = 8, stages = 3;
constexpr int block_full = 1, block_free = 2;  // the signal registers

synth::Stream stage(int number, auto work) {
  synth::Stream c(synth::Isa::spu);
  const auto data = c.array<std::int32_t>("data");
  // Every stage declares it first, so it has the same address in each.
  const auto block = c.local_array<std::int32_t>("block", {block_length});
  const bool first = number == 0;
  const bool last = number == stages - 1;
  for (const auto& start : syn_range(c, 0, data.size(), block_length)) {
    const auto part = data.slice({start, start + block_length});
    if (first) {
      mfc_get(c, block, part);
      mfc_wait_all(c, 1);
    } else {
      spu_send_signal(c, number - 1, block_free, 1);
      spu_read_signal(c, block_full);
    }
    for (auto x : vec_iter(c, block)) x = work(x);
    if (!last) spu_read_signal(c, block_free);
    mfc_put(c, block, last ? part : block.on_spu(number + 1));
    mfc_wait_all(c, 1);
    if (!last) spu_send_signal(c, number + 1, block_full, 1);
  }
  return c;
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::int32_t> data(std::size_t{block_length} * blocks);
  std::iota(data.begin(), data.end(), 0);
  synth::Group group(synth::Processor(engine_choice(argc, argv)));
  group.add(stage(0, [](const auto& x) { return x * x; }), {}, std::span(data));
  group.add(stage(1, [](const auto& x) { return x + 1; }), {}, std::span(data));
  group.add(stage(2, [](const auto& x) { return x * 2; }), {}, std::span(data));
  group.run();
  std::cout << std::accumulate(data.begin(), data.end(), std::int64_t{0}) << '\n';
}

#include "random_floats.hpp"

#include <cstring>

#include "synth/synth.hpp"

namespace synth::testing {
namespace {

// Registers: the loop leaves those below the first alone.
constexpr int first_result = 4, first_total = 12, trip_counter = 16, input = 17, output = 18;

}  // namespace

RandomFloats::RandomFloats(Isa /*isa*/, u64 seed) : seed_(seed), has_doubles_(seed % 3 == 0) {
  std::mt19937_64 random(seed);
  const auto below = [&](std::size_t limit) { return static_cast<int>(random() % limit); };
  const auto add = [&](const Instruction& instruction) { words.push_back(instruction.word()); };
  const bool stores = below(2) == 0;
  add(spu::il(trip_counter, below(8) == 0 ? 2000 : 26 + below(20)));
  std::vector<int> known{0, 1, 2, 3};
  const auto source = [&] {
    return below(60) == 0 ? first_result + below(12) : known[below(known.size())];
  };
  for (int left = 3 + below(below(4) == 0 ? 50 : 14); left > 0; --left) {
    const bool accumulates = !stores && known.size() > 4 && below(3) == 0;
    const int t = accumulates ? first_total + below(4) : first_result + below(8);
    const int a = source();
    const int b = source();
    const int c = accumulates ? t : source();
    const std::array usual{spu::fa(t, c, a),     spu::fs(t, c, a),     spu::fm(t, a, b),
                           spu::fma(t, a, b, c), spu::fms(t, a, b, c), spu::fnms(t, a, b, c)};
    const std::array doubles{spu::dfa(t, c, a),  spu::dfs(t, c, a),  spu::dfm(t, a, b),
                             spu::dfma(t, a, b), spu::dfms(t, a, b), spu::dfnms(t, a, b),
                             spu::dfnma(t, a, b)};
    const std::array rare{spu::ori(t, a, 0), spu::fcgt(t, a, b),    spu::selb(t, a, b, c),
                          spu::frest(t, a),  spu::frsqest(t, a),    spu::fi(t, a, b),
                          spu::ai(t, a, 1),  spu::rotqbyi(t, a, 4), spu::dfa(t, a, b)};
    const int kind = known.size() == 4 ? 0 : below(20);
    // The fused doubles add to their target.
    if (has_doubles_ && t != a && t != b) add(spu::ori(t, c, 0));
    add(kind < 5       ? spu::lqd(t, 16 * below(4), input)
        : kind == 5    ? rare[below(rare.size())]
        : has_doubles_ ? doubles[below(doubles.size())]
                       : usual[below(usual.size())]);
    if (!accumulates) known.push_back(t);
  }
  if (stores) add(spu::stqd(known.back(), 0, output));
  for (const int pointer : {input, output}) add(spu::ai(pointer, pointer, 16));
  add(spu::ai(trip_counter, trip_counter, -1));
  add(spu::brnz(trip_counter, 4 - 4 * std::ssize(words)));
  add(spu::stop(1));
}

void RandomFloats::prepare(Sandbox& sandbox) const {
  std::mt19937_64 random(~seed_);
  const auto choose = [&](std::initializer_list<u32> choices) {
    return choices.begin()[random() % choices.size()];
  };
  const u32 scale = has_doubles_
                        ? choose({1021, 1021, 1021, 1021, 1, 340, 510, 1364, 1534, 2043}) << 20
                        : choose({125, 125, 125, 125, 1, 22, 62, 84, 168, 188, 251}) << 23;
  // Short numbers often cancel, and their products are exact.
  const u32 kept = 0x80000000 | choose({0, 0x00E00000, 0x01FFFFFF}) >> (has_doubles_ ? 3 : 0);
  const u32 low_words = choose({0, 0, ~0U});
  const u32 rarity = choose({4, 200, ~0U, ~0U});
  const u32 special = choose({0, 0, 0x80000000, 1});
  const auto word = [&](u32 lane) {
    if (has_doubles_ && lane % 2 != 0) return static_cast<u32>(random()) & low_words;
    if (random() % rarity == 0) return special != 1 ? special : awkward_word(random);
    return (static_cast<u32>(random()) & kept) + scale;
  };
  machine::State& state = sandbox.state();
  for (int n = 0; n < trip_counter; ++n) {
    for (int lane = 0; lane < 4; ++lane) state[slot::spu(n)].words[lane] = word(lane);
  }
  state[slot::spu(input)] = V128::all<u32>(0x8000);
  state[slot::spu(output)] = V128::all(choose({0x8000, 0x20000}));
  for (u32 at = 0x8000; at < 0x10000; at += 4) {
    const u32 value = word(at / 4);
    std::memcpy(sandbox.core().code().data() + at, &value, 4);
  }
}

}  // namespace synth::testing

// Four SPUs gather rows of a table, each with one DMA list.
#include <iostream>
#include <numeric>

#include "engine_choice.hpp"

int main(int argc, char** argv) {
  constexpr std::int64_t count = 64, width = 8;  // of the rows of each SPU
  synth::spu::InstructionStream c;
  const auto table = c.array<std::int32_t>("table");
  const auto picks = c.array<std::int32_t>("picks");
  const auto out = c.array<std::int32_t>("out");
  const auto elements = c.local_array<std::uint32_t>("elements", {count, 2});
  const auto rows = c.local_array<std::int32_t>("rows", {count, width});
  const auto first = c.rank() * count;
  const auto own_picks = picks.slice({first, first + count});
  for (auto [i, pick] : zip_iter(c, syn_iter(c, count), var_iter(c, own_picks))) {
    elements(i, 0) = 4 * width;
    elements(i, 1) = table.slice({pick * width}).address().astype(synth::DType::uint32);
  }
  mfc_getl(c, rows, table, elements);
  mfc_put(c, rows, out.slice({first * width, (first + count) * width}),
          {.order = synth::DmaOrder::fence});
  mfc_wait_all(c, 1);

  std::vector<std::int32_t> values(1000 * width);
  std::iota(values.begin(), values.end(), 0);
  std::vector<std::int32_t> chosen(4 * count);
  for (int i = 0; i < 4 * count; ++i) chosen[i] = i * 37 % 1000;
  std::vector<std::int32_t> gathered(4 * count * width);
  const synth::Processor proc(engine_choice(argc, argv));
  proc.execute(c, {.n_spus = 4}, std::span(values), std::span(chosen), std::span(gathered));
  std::int64_t checksum = 0;
  for (std::int64_t i = 0; i < std::ssize(gathered); ++i) checksum += i * gathered[i];
  std::cout << checksum << '\n';
}

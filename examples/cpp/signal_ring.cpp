// Six SPUs pass a token round a ring by signals, 100 times. Each adds its rank plus one.
#include <iostream>

#include "engine_choice.hpp"

int main(int argc, char** argv) {
  synth::spu::InstructionStream c;
  const auto successor = (c.rank() + 1) % c.n_workers();
  synth::Var<std::uint32_t> token(c, 0);
  for ([[maybe_unused]] const auto& lap : syn_iter(c, 100)) {
    c.if_(c.rank() != 0, [&] { token = spu_read_signal(c, 1); });
    spu_send_signal(c, successor, 1, token + c.rank() + 1);
    c.if_(c.rank() == 0, [&] { token = spu_read_signal(c, 1); });
  }
  c.ret(token);

  const synth::Processor proc(engine_choice(argc, argv));
  std::cout << proc.execute<std::vector<int>>(c, {.n_spus = 6})[0] << '\n';
}

// 31 + 11 in two PowerPC instructions.
#include <iostream>

#include "engine_choice.hpp"

int main(int argc, char** argv) {
  namespace ppc = synth::ppc;
  ppc::InstructionStream c;
  c.add(ppc::addi(ppc::gp_return, 0, 31));
  c.add(ppc::addi(ppc::gp_return, ppc::gp_return, 11));

  const synth::Processor proc(engine_choice(argc, argv));
  std::cout << proc.execute<int>(c) << '\n';
}

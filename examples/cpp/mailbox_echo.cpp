// An SPU greets the host, then sends back the word that it receives.
#include <iostream>

#include "engine_choice.hpp"

int main(int argc, char** argv) {
  namespace spu = synth::spu;
  spu::InstructionStream c;
  spu_write_out_mbox(c, 0xDEADBEAF);
  const auto message = spu_read_in_mbox(c);
  c.add(spu::wrch(spu::SPU_WrOutMbox, message.reg()));

  const synth::Processor proc(engine_choice(argc, argv));
  synth::Thread thread = proc.compile(c).start().front();
  thread.write_in_mbox(0x88CAFE);
  for (int i = 0; i < 2; ++i)
    std::cout << "0x" << std::hex << std::uppercase << thread.read_out_mbox() << '\n';
  thread.join();
}

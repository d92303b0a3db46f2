#include "codegen/spu_entry.hpp"

#include "object/abi.hpp"
#include "synth/isa/spu.hpp"

namespace synth::codegen {

object::Program with_spu_entry(object::Program program) {
  using namespace spu;
  const int values = program.signature.value_count();
  const auto add = [&](const Instruction& instruction) {
    program.words.push_back(instruction.word());
  };
  const auto write = [&](int channel, int value) {
    add(ila(r2, value));
    add(wrch(channel, r2));
  };
  const auto start = static_cast<int>(4 * program.words.size());
  const int stack = object::spu_stack_top - object::spu_frame_header;
  const int block = stack - 16 * values;  // dead once the kernel starts
  add(ila(sp, stack));
  if (values > 0) {
    write(MFC_LSA, block);
    add(wrch(MFC_EAH, r4));
    add(rotqbyi(r2, r4, 4));
    add(wrch(MFC_EAL, r2));
    write(MFC_Size, 16 * values);
    write(MFC_TagID, 0);
    write(MFC_Cmd, MFC_GET);
    write(MFC_WrTagMask, 1);
    write(MFC_WrTagUpdate, MFC_TAG_UPDATE_ALL);
    add(rdch(r2, MFC_RdTagStat));
  }
  for (int i = 0; i < values; ++i) add(lqa(3 + i, block + 16 * i));
  add(bra(program.entry));
  program.symbols["_start"] = program.entry = start;
  program.text_words = program.words.size();
  return program;
}

}  // namespace synth::codegen

#include "synth/kernel/channels.hpp"

#include "kernel/recorder.hpp"
#include "synth/isa/spu.hpp"

namespace synth {
namespace {

kernel::Recorder& spu_recorder(Stream& c, Where where) {
  kernel::Recorder& r = c.recorder()->at(where);
  if (c.isa() != Isa::spu) r.fail("only an SPU stream has mailboxes");
  return r;
}

}  // namespace

Variable spu_read_in_mbox(Stream& c, Where where) {
  kernel::Recorder& r = spu_recorder(c, where);
  const auto word = r.make({.op = kernel::Op::read_channel,
                            .type = {DType::uint32},
                            .number = spu::SPU_RdInMbox,
                            .traits = kernel::trait::worker});
  return Variable({Expr({c.recorder(), word}), where});
}

void spu_write_out_mbox(Stream& c, const Term& value) {
  kernel::Recorder& r = spu_recorder(c, value.where);
  const kernel::ValueId word = r.operand(value);
  const Type type = r.type(word);
  if (size_of(type.dtype) > 4 && !type.weak)
    r.fail("a mailbox holds 32 bits; convert " + type.str() + " with astype");
  const bool negative = r.is_constant(word) ? r.tree[word].number < 0 : is_signed(type.dtype);
  r.add(kernel::WriteChannel{spu::SPU_WrOutMbox,
                             r.coerce(word, {negative ? DType::int32 : DType::uint32})});
}

}  // namespace synth

#include "synth/kernel/channels.hpp"

#include <fmt/core.h>

#include "frontend/operands.hpp"
#include "isa/table.hpp"
#include "transform/dma.hpp"

namespace synth {
namespace {

using kernel::Node;
using kernel::Recorder;

Recorder& with_channels(Stream& c, Where where) {
  return frontend::on_an_spu(*c.recorder(), where, "mailboxes, signals and other channels");
}

void require(Recorder& r, int channel, spu::Direction direction) {
  if (spu::direction_of(channel) != direction) {
    r.fail(fmt::format("channel {} cannot be {}", isa::channel_name(channel),
                       direction == spu::Direction::read ? "read" : "written"));
  }
}

int signal_channel(Stream& c, int number, Where where) {
  return frontend::is_first_signal(c.recorder()->at(where), number) ? spu::SPU_RdSigNotify1
                                                                    : spu::SPU_RdSigNotify2;
}

}  // namespace

Variable spu_read_channel(Stream& c, int channel, Where where) {
  Recorder& r = with_channels(c, where);
  require(r, channel, spu::Direction::read);
  return frontend::as_variable(c.recorder(), transform::read_channel(r, channel));
}

void spu_write_channel(Stream& c, int channel, const Term& value) {
  Recorder& r = with_channels(c, value.where);
  require(r, channel, spu::Direction::write);
  const bool is_mail = channel == spu::SPU_WrOutMbox || channel == spu::SPU_WrOutIntrMbox;
  transform::write_channel(channel, frontend::word(r, value, is_mail ? "a mailbox" : "a channel"));
}

Variable spu_channel_count(Stream& c, int channel, Where where) {
  Recorder& r = with_channels(c, where);
  if (channel < 0 || channel > 127) r.fail(fmt::format("there is no channel {}", channel));
  const kernel::ValueId count = r.make({.op = kernel::Op::channel_count,
                                        .type = {DType::uint32},
                                        .number = channel,
                                        .traits = kernel::trait::worker});
  return frontend::as_variable(c.recorder(), {r, count});
}

Variable spu_read_in_mbox(Stream& c, Where where) {
  return spu_read_channel(c, spu::SPU_RdInMbox, where);
}

void spu_write_out_mbox(Stream& c, const Term& value) {
  spu_write_channel(c, spu::SPU_WrOutMbox, value);
}

void spu_write_out_intr_mbox(Stream& c, const Term& value) {
  spu_write_channel(c, spu::SPU_WrOutIntrMbox, value);
}

Variable spu_stat_in_mbox(Stream& c, Where where) {
  return spu_channel_count(c, spu::SPU_RdInMbox, where);
}

Variable spu_stat_out_mbox(Stream& c, Where where) {
  return spu_channel_count(c, spu::SPU_WrOutMbox, where);
}

Variable spu_stat_out_intr_mbox(Stream& c, Where where) {
  return spu_channel_count(c, spu::SPU_WrOutIntrMbox, where);
}

Variable spu_read_signal(Stream& c, int number, Where where) {
  return spu_read_channel(c, signal_channel(c, number, where), where);
}

Variable spu_stat_signal(Stream& c, int number, Where where) {
  return spu_channel_count(c, signal_channel(c, number, where), where);
}

Variable spu_wait_for_event(Stream& c, const Term& mask) {
  Recorder& r = with_channels(c, mask.where);
  transform::write_channel(spu::SPU_WrEventMask, frontend::word(r, mask, "an event mask"));
  // The count may be left over from an event that is no longer enabled.
  const kernel::Cell events(Node::of(r, DType::uint32, 0));
  r.tree.variables[events.id()].traits = kernel::trait::worker;
  kernel::repeat_while(
      r, [&] { return (*events).is(0); },
      [&] { events.set(transform::read_channel(r, spu::SPU_RdEventStat)); });
  transform::write_channel(spu::SPU_WrEventAck, *events);
  return frontend::as_variable(c.recorder(), *events);
}

}  // namespace synth

// What the host can do with an SPU: programs, local store, mail and signals.
#include <fmt/core.h>

#include "runtime/thread_access.hpp"

namespace synth {
namespace {

using machine::Mailbox;

/// Tries a mailbox until it works, or the SPU has ended.
void use_mailbox(const ThreadAccess& self, Timeout timeout, const char* problem, auto attempt) {
  self.wait(timeout, [&] {
    if (attempt()) {
      self.machine.scheduler.review(self.job);
      return true;
    }
    if (!self.task.done()) return false;
    static_cast<void>(self.task.result());
    throw runtime::make_deadlock(self.task, problem);
  });
}

u32 read_mailbox(const ThreadAccess& self, Mailbox box, Timeout timeout) {
  machine::Ports& ports = self.spu("mailboxes").ports;
  std::optional<u32> value;
  use_mailbox(
      self, timeout,
      box == Mailbox::out ? "its outbound mailbox is empty" : "its interrupt mailbox is empty",
      [&] { return (value = ports.pop(box)).has_value(); });
  self.reconcile();
  return value.value_or(0);
}

const machine::Ports& polled_ports(const ThreadAccess& self) {
  const machine::Ports& ports = self.spu("mailboxes").ports;
  self.machine.scheduler.nudge(self.job);
  return ports;
}

void require_ended(const ThreadAccess& self) {
  if (!self.task.done()) throw ValueError("the SPU still runs; join or stop it first");
}

void check_pc(std::optional<u32> pc) {
  if (pc && (*pc % 4 != 0 || *pc >= spu::local_store_size))
    throw ValueError(fmt::format("the pc 0x{:x} is not a word of the local store", *pc));
}

/// Call while the run is paused.
void restart(const ThreadAccess& self, std::optional<u32> pc) {
  machine::ProblemState& registers = self.spu("run control").problem_state;
  if (pc) registers.write(spu::PS_NEXT_PC, *pc);
  registers.write(spu::PS_RUN_CONTROL, 1);
}

enum class Way : u8 { in, out };

/// Call while the run is paused.
void move(machine::Spu& spu, u32 address, const ArrayView& array, Way way, bool by_dma) {
  const u64 size = array.size() * size_of(array.dtype);
  if (address > spu::local_store_size || size > spu::local_store_size - address) {
    throw ValueError(
        fmt::format("{} bytes at 0x{:x} do not fit the 256 KiB local store", size, address));
  }
  if (way == Way::out && !array.writable) throw ValueError("the array is read-only");
  machine::Memory memory(0, 0, 0);
  std::array mapped{runtime::MappedArray{"array", array, way == Way::out}};
  runtime::map_arrays(mapped, memory);
  // A small array can stand at any offset in a quadword.
  if (by_dma)
    machine::check_transfer(address, mapped[0].address + (size < 16 ? address % 16 : 0), size);
  const machine::Cursor local = spu.local_store.at(address);
  if (way == Way::in) {
    memory.read(mapped[0].address, local, size, machine::Memory::Access::dma);
    spu.local_store.note_write(address, size);
  } else {
    memory.write(mapped[0].address, local, size, machine::Memory::Access::dma);
    runtime::reconcile_copies(mapped);
  }
}

void move(const Thread& thread, u32 address, const ArrayView& array, Way way, bool by_dma) {
  const ThreadAccess self(thread);
  machine::Spu& spu = self.spu("local store");
  self.paused([&] { move(spu, address, array, way, by_dma); });
}

}  // namespace

void Thread::load(const Stream& c, std::span<const Argument> arguments) {
  const ThreadAccess self(*this);
  static_cast<void>(self.spu("local store"));
  if (c.isa() != Isa::spu) throw TypeError("an SPU cannot run a PPE stream");
  // Both programs outlive the pause, since letting go of an array may need a lock of the host.
  const std::shared_ptr<runtime::Member> next = Processor(machine_).compile(c).bind(arguments);
  std::shared_ptr<runtime::Member> last;
  self.paused([&] {
    require_ended(self);
    last = self.job.replace(self.task, next);
  });
}

void Thread::start(std::optional<std::uint32_t> pc) {
  const ThreadAccess self(*this);
  check_pc(pc);
  self.paused([&] {
    static_cast<void>(self.spu("run control"));
    require_ended(self);
    restart(self, pc);
  });
}

void Thread::read_local_store(std::uint32_t address, const ArrayView& to) const {
  move(*this, address, to, Way::out, false);
}

void Thread::write_local_store(std::uint32_t address, const ArrayView& from) {
  move(*this, address, from, Way::in, false);
}

void Thread::mfc_get(std::uint32_t address, const ArrayView& from) {
  move(*this, address, from, Way::in, true);
}

void Thread::mfc_put(std::uint32_t address, const ArrayView& to) const {
  move(*this, address, to, Way::out, true);
}

void Thread::mfc_gets(std::uint32_t address, const ArrayView& from,
                      std::optional<std::uint32_t> pc) {
  const ThreadAccess self(*this);
  machine::Spu& spu = self.spu("local store");
  check_pc(pc);
  self.paused([&] {
    require_ended(self);
    move(spu, address, from, Way::in, true);
    restart(self, pc);
  });
}

void Thread::write_in_mbox(std::uint32_t value, Timeout timeout) {
  const ThreadAccess self(*this);
  machine::Ports& ports = self.spu("mailboxes").ports;
  self.reconcile();
  use_mailbox(self, timeout, "its inbound mailbox is full",
              [&] { return ports.push(Mailbox::in, value); });
}

std::uint32_t Thread::read_out_mbox(Timeout timeout) {
  return read_mailbox(ThreadAccess(*this), Mailbox::out, timeout);
}

std::uint32_t Thread::read_out_intr_mbox(Timeout timeout) {
  return read_mailbox(ThreadAccess(*this), Mailbox::interrupt, timeout);
}

int Thread::stat_in_mbox() const {
  return static_cast<int>(polled_ports(ThreadAccess(*this)).room(Mailbox::in));
}

int Thread::stat_out_mbox() const {
  return static_cast<int>(polled_ports(ThreadAccess(*this)).count(Mailbox::out));
}

int Thread::stat_out_intr_mbox() const {
  return static_cast<int>(polled_ports(ThreadAccess(*this)).count(Mailbox::interrupt));
}

void Thread::write_signal(int number, std::uint32_t value) {
  const ThreadAccess self(*this);
  machine::Ports& ports = self.spu("signal registers").ports;
  const int index = machine::signal_index(number);
  self.reconcile();
  machine_->scheduler.change(self.job, [&] { ports.write_signal(index, value); });
}

std::uint32_t Thread::read_problem_state(std::uint32_t offset) {
  const ThreadAccess self(*this);
  machine::ProblemState& registers = self.spu("problem state").problem_state;
  machine_->scheduler.nudge(self.job);
  u32 value = 0;
  self.paused([&] { value = registers.read(offset); });
  return value;
}

void Thread::write_problem_state(std::uint32_t offset, std::uint32_t value) {
  const ThreadAccess self(*this);
  machine::ProblemState& registers = self.spu("problem state").problem_state;
  self.paused([&] { registers.write(offset, value); });
}

std::uint64_t Thread::local_store_address() const {
  static_cast<void>(ThreadAccess(*this).spu("local store"));
  return machine::Memory::local_store_of(task_->number);
}

}  // namespace synth

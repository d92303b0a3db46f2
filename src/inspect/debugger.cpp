// The Debugger's commands, but for those that show something.
#include "synth/runtime/debugger.hpp"

#include <fmt/format.h>

#include <charconv>

#include "inspect/session.hpp"
#include "runtime/registers.hpp"
#include "synth/kernel/files.hpp"

namespace synth {
namespace {

using inspect::Session;
using inspect::Worker;

std::optional<u64> parse_number(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  u64 number = 0;
  const auto [end, error] =
      std::from_chars(text.begin() + (is_hex ? 2 : 0), text.end(), number, is_hex ? 16 : 10);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// A line's code may be in many places, once it has been unrolled or scheduled.
std::set<u64> find_places(const Worker& worker, std::string_view place) {
  const runtime::Member& member = *worker.task.member;
  const object::Program& program = *member.program;
  if (const auto number = parse_number(place)) return {*number};
  if (const auto symbol = program.symbols.find(std::string(place)); symbol != program.symbols.end())
    return {member.loaded_at(symbol->second)};
  const auto line = place.starts_with(':') ? parse_number(place.substr(1)) : std::nullopt;
  if (!line) throw ValueError(fmt::format("'{}' is not a number, a label or a :line", place));
  std::set<u64> addresses;
  bool is_inside = false;
  for (std::size_t word = 0; word < program.text_words; ++word) {
    const bool was_inside = std::exchange(is_inside, u64(program.lines[word].line) == *line);
    if (is_inside && !was_inside) addresses.insert(member.code->base + 4 * word);
  }
  if (addresses.empty()) throw ValueError(fmt::format("line {} has no code", *line));
  return addresses;
}

machine::Ports& ports_of(const Worker& worker) {
  if (worker.ppe) throw TypeError("a PPE thread has no mailboxes or signals");
  return static_cast<machine::Spu&>(worker.core).ports;
}

}  // namespace

Debugger::Debugger(const Kernel& kernel, std::span<const Argument> arguments)
    : session_(std::make_shared<Session>(kernel.machine_, kernel.bind_all(arguments))) {}

Debugger::Stop Debugger::step(u64 count) { return session_->resume(count); }
Debugger::Stop Debugger::run() { return session_->resume(machine::Core::never); }

std::string Debugger::execute(std::string_view instruction) {
  Worker& worker = session_->worker();
  machine::Core& core = worker.core;
  const std::vector<u32> words = assemble(core.isa, instruction, {.file = "<typed>"}).words();
  if (words.size() != 1)
    throw ValueError(fmt::format("that is {} instructions; give one", words.size()));
  session_->remember_registers();
  const machine::Status status = core.status;
  const u64 pc = core.state.pc;
  std::string problem;
  session_->simulation.run_slice(worker, [&] {
    worker.task.executor.run_slice([&] {
      bool branched = false;
      try {
        branched = interp::Interpreter::run_word(core, words[0]);
      } catch (const machine::Trap& trap) {
        problem = trap.what();
      }
      if (core.status == machine::Status::blocked) problem = "it would wait " + core.awaited();
      if (!branched) core.state.pc = pc;
      // One that was blocked tries its own instruction again.
      const bool goes_on = branched || status == machine::Status::blocked;
      if (core.status <= machine::Status::blocked)
        core.status = goes_on ? machine::Status::running : status;
      worker.task.executor.settle_pc();
      if (goes_on) worker.due = worker.now();
    });
  });
  session_->refresh_watches();
  if (!problem.empty()) throw ValueError(problem);
  std::vector<std::string> changed;
  for (const auto& [name, value] : read_registers()) {
    if (!runtime::have_same_bits(value, session_->remembered(name))) changed.push_back(name);
  }
  return changed.empty() ? "" : show_registers(changed);
}

Results Debugger::results() const {
  for (const Worker& worker : session_->simulation.workers) {
    if (worker.task.error) std::rethrow_exception(worker.task.error);
  }
  if (!std::ranges::all_of(session_->simulation.job().tasks, &runtime::Task::done))
    throw ValueError("the program has not ended");
  return session_->simulation.results();
}

const RunOptions& Debugger::options() const { return session_->worker().task.member->options; }
int Debugger::workers() const { return static_cast<int>(session_->simulation.workers.size()); }
int Debugger::selected() const { return static_cast<int>(session_->selected); }

void Debugger::select(int worker) {
  if (worker < 0 || worker >= workers())
    throw ValueError(fmt::format("worker {} is outside 0..{}", worker, workers() - 1));
  session_->selected = worker;
}

u64 Debugger::pc() const { return session_->worker().core.state.pc; }
u64 Debugger::cycles() const { return session_->worker().now(); }
std::string Debugger::where() const { return session_->where(); }

u64 Debugger::address_of(std::string_view place) const {
  return *find_places(session_->worker(), place).begin();
}

int Debugger::break_at(std::string_view place) {
  std::set<u64> addresses = find_places(session_->worker(), place);
  const machine::Storage& code = session_->worker().core.code();
  if (const u64 first = *addresses.begin(); first % 4 != 0 || !code.contains(first))
    throw ValueError(fmt::format("no instruction can be at 0x{:x}", first));
  std::string text = fmt::format("break at {:#x}", fmt::join(addresses, ", "));
  return session_->add({std::move(text), std::move(addresses)});
}

int Debugger::watch(u64 address, u64 size) {
  constexpr u64 largest = 128;
  if (size == 0 || size > largest)
    throw ValueError(fmt::format("a watchpoint has 1 to {} bytes, not {}", largest, size));
  const Worker& worker = session_->worker();
  const machine::Cursor from = Session::locate(worker, address, size);
  return session_->add(
      {fmt::format("0x{:x} of {}", address, worker.name()), {}, [from, size] {
         std::vector<u8> bytes(size);
         machine::copy({reinterpret_cast<std::byte*>(bytes.data()), 0, 0}, from, size);
         return bytes;
       }});
}

int Debugger::watch(const std::string& register_name) {
  const Worker& worker = session_->worker();
  return session_->add(
      {fmt::format("{} of {}", register_name, worker.name()), {}, [&worker, register_name] {
         return runtime::read_register(worker.core, register_name);
       }});
}

void Debugger::remove(int point) {
  if (session_->points.erase(point) == 0)
    throw ValueError(fmt::format("there is no breakpoint or watchpoint {}", point));
}

std::map<int, std::string> Debugger::points() const {
  std::map<int, std::string> texts;
  for (const auto& [number, point] : session_->points)
    texts[number] = (point.read ? "watch " : "") + point.text;
  return texts;
}

Registers Debugger::read_registers() const {
  return runtime::read_registers(session_->worker().core);
}

void Debugger::write_register(std::string_view name, const RegisterValue& value) {
  runtime::write_register(session_->worker().core, name, value);
  session_->refresh_watches();
}

std::vector<Scalar> Debugger::read_memory(u64 address, DType dtype, std::size_t count) const {
  constexpr std::size_t most = 1 << 24;
  if (count > most) throw ValueError(fmt::format("{} elements are more than {}", count, most));
  const u64 size = size_of(dtype);
  machine::Cursor from = Session::locate(session_->worker(), address, size * count);
  std::vector<Scalar> values;
  for (; values.size() < count; from.offset += size) {
    Result element{dtype, 1};
    machine::copy(machine::cursor_at(element.bits[0], size), from, size);
    values.push_back(element.lane(0));
  }
  return values;
}

void Debugger::write_memory(u64 address, const ArrayView& values) {
  const Worker& worker = session_->worker();
  const u64 size = size_of(values.dtype);
  const bool is_local = !worker.ppe && address < spu::local_store_size;
  static_cast<void>(Session::locate(worker, address, size * values.size()));
  for (Scalar value : values.elements()) {
    const machine::Cursor from = machine::cursor_at(value.bits, size);
    try {
      is_local ? machine::copy(worker.core.code().at(address), from, size)
               : worker.core.memory.write(address, from, size, machine::Memory::Access::scalar);
    } catch (const machine::Trap& trap) {
      throw ValueError(trap.what());
    }
    if (is_local) worker.core.code().note_write(address, size);
    address += size;
  }
  session_->simulation.job().reconcile();
  session_->refresh_watches();
}

void Debugger::write_in_mbox(u32 value) {
  if (!ports_of(session_->worker()).push(machine::Mailbox::in, value))
    throw ValueError("the inbound mailbox is full");
}

std::optional<u32> Debugger::read_out_mbox() {
  machine::Ports& ports = ports_of(session_->worker());
  const std::optional<u32> mail = ports.pop(machine::Mailbox::out);
  return mail ? mail : ports.pop(machine::Mailbox::interrupt);
}

void Debugger::write_signal(int number, u32 value) {
  const int index = machine::signal_index(number);
  ports_of(session_->worker()).write_signal(index, value);
}

}  // namespace synth

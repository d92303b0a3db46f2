#include "inspect/session.hpp"

#include <fmt/format.h>

#include "inspect/text.hpp"
#include "runtime/registers.hpp"
#include "runtime/reports.hpp"

namespace synth::inspect {
namespace {

namespace slot = machine::slot;
using Reason = Debugger::Stop::Reason;

constexpr std::size_t longest_trace = 1024;

bool is_same_value(const Session::Watched& a, const Session::Watched& b) {
  const auto* value = std::get_if<RegisterValue>(&a);
  return value != nullptr ? runtime::have_same_bits(*value, std::get<RegisterValue>(b)) : a == b;
}

std::string format_watched(const Session::Watched& watched) {
  if (const auto* value = std::get_if<RegisterValue>(&watched)) return format_register(*value);
  return fmt::format("{:02x}", fmt::join(std::get<std::vector<u8>>(watched), ""));
}

}  // namespace

Session::Session(std::shared_ptr<runtime::Machine> machine, runtime::Members members)
    : simulation(std::move(machine), members), histories(simulation.workers.size()) {
  remember_registers();
}

void Session::remember_registers() {
  for (const Worker& each : simulation.workers) histories[each.index].before = each.core.state;
}

RegisterValue Session::remembered(std::string_view name) {
  return runtime::read_register(worker().core.isa, histories[selected].before, name);
}

void Session::refresh_watches() {
  for (auto& [number, point] : points) {
    if (point.read) point.value = point.read();
  }
}

int Session::add(Point point) {
  if (point.read) point.value = point.read();
  points[next_point_] = std::move(point);
  return next_point_++;
}

std::string Session::where() {
  const Worker& own = worker();
  if (own.core.status == machine::Status::stopped) return own.name() + " has ended";
  return runtime::describe(own.task, own.core.state.pc);
}

machine::Cursor Session::locate(const Worker& worker, u64 address, u64 size) {
  if (!worker.ppe && address < spu::local_store_size) {
    if (size > spu::local_store_size - address)
      throw ValueError(fmt::format("{} bytes at 0x{:x} run off the local store", size, address));
    return worker.core.code().at(address);
  }
  try {
    return worker.core.memory.place_to_read(address, size, machine::Memory::Access::scalar).at;
  } catch (const machine::Trap& trap) {
    throw ValueError(trap.what());
  }
}

bool Session::sees_change() {
  for (auto& [number, point] : points) {
    if (!point.read) continue;
    const Watched old = std::exchange(point.value, point.read());
    if (is_same_value(old, point.value)) continue;
    selected = last_runner_;
    stop_ = {Reason::watchpoint,
             fmt::format("watchpoint {}: {} was {}, and is {}\n", number, point.text,
                         format_watched(old), format_watched(point.value))};
    return true;
  }
  return false;
}

bool Session::pauses_before(const Worker& worker) {
  if (sees_change()) return true;
  for (const auto& [number, point] : points) {
    if (!point.addresses.contains(worker.core.state.pc) ||
        histories[worker.index].paused_at == worker.ledger.instructions)
      continue;
    selected = worker.index;
    stop_ = {Reason::breakpoint, fmt::format("breakpoint {}\n", number)};
    return true;
  }
  if (this->worker().ledger.instructions >= last_step_) stop_ = {Reason::step, ""};
  return stop_.has_value();
}

void Session::has_run(const Worker& worker, const Site& site) {
  last_runner_ = worker.index;
  Traced traced{worker.ppe ? worker.ppe->issued_at() : worker.spu.issued_at(),
                site.address,
                site.word,
                nullptr,
                {}};
  if (const isa::Field* field = site.row->fields[0];
      field != nullptr && field->writes() && field->kind != isa::Kind::cr) {
    const int number = field->layout.extract(site.word);
    const machine::State& state = worker.core.state;
    traced.written = field;
    traced.value = field->kind == isa::Kind::gpr  ? V128::all(state[slot::gpr(number)])
                   : field->kind == isa::Kind::vr ? state[slot::vr(number)]
                                                  : state[machine::VecSlot{number}];
  }
  std::deque<Traced>& trace = histories[worker.index].trace;
  if (trace.size() == longest_trace) trace.pop_front();
  trace.push_back(traced);
}

Debugger::Stop Session::resume(u64 steps) {
  if (fault_) return *fault_;
  remember_registers();
  const u64 done = histories[selected].paused_at = worker().ledger.instructions;
  last_step_ = done + std::min(steps, machine::Core::never - done);
  stop_.reset();
  try {
    const Simulation::End end = simulation.run(worker().task.member->options.timeout, {}, this);
    if (!stop_) sees_change();
    if (stop_) {
      histories[selected].paused_at = worker().ledger.instructions;
      return {stop_->reason, stop_->text + where()};
    }
    if (end == Simulation::End::finished) return {Reason::finished, "the program has ended"};
    return {Reason::blocked, "no worker can go on" + runtime::whereabouts(simulation.job())};
  } catch (const Fault& fault) {
    for (const Worker& each : simulation.workers)
      selected = each.task.error ? each.index : selected;
    return fault_.emplace(Debugger::Stop{Reason::fault, fault.what()});
  }
}

}  // namespace synth::inspect

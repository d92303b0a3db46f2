#include "inspect/simulation.hpp"

#include <algorithm>

#include "runtime/reports.hpp"

namespace synth::inspect {
namespace {

namespace slot = machine::slot;
using machine::Status;
using timing::never;
using Activity = Profile::Activity;

/// How far a worker may run ahead of the others between channels, and how far if it is alone.
constexpr Cycle slack = 256, longest_slice = 1 << 16;
/// For the PPE's load from an SPU's problem state.
constexpr Cycle register_latency = 400;

machine::Spu& spu_of(const Worker& worker) { return static_cast<machine::Spu&>(worker.core); }

u32 preferred(const Worker& worker, int reg) { return worker.core.state[slot::spu(reg)].words[0]; }

u32 hinted_target(const Worker& worker, const Site& site) {
  const isa::Field& field = *site.row->fields[1];
  const int operand = field.layout.extract(site.word);
  const u64 target = field.reads()                       ? preferred(worker, operand)
                     : field.role == isa::Role::relative ? site.address + operand
                                                         : operand;
  return target & machine::spu_pc_mask;
}

Cause cause_of_wait(const Worker& worker) {
  if (spu_of(worker).waits_at_meeting()) return Cause::barrier;
  const int channel = worker.blocked_at->channel;
  return channel >= spu::MFC_Cmd && channel <= spu::MFC_RdAtomicStat ? Cause::dma_wait
                                                                     : Cause::channel_wait;
}

int owner_of(u64 address, std::size_t spus) {
  const u64 index = machine::Memory::spu_number_at(address);
  return index < spus ? static_cast<int>(index) : timing::Bus::main_memory;
}

}  // namespace

Worker::Worker(runtime::Task& task, std::size_t index, Model model)
    : task(task),
      core(task.core()),
      index(index),
      ledger(core.isa, model == Model::powerxcell8i),
      ppe(core.isa == Isa::ppc ? std::make_unique<timing::PpePipeline>() : nullptr),
      due(core.has_ended() ? never : 0),
      is_asleep(core.has_ended()) {}

std::string Worker::name() const { return runtime::name_of(task); }

Simulation::Simulation(std::shared_ptr<runtime::Machine> machine, runtime::Members members)
    : timeline(runtime::total_workers(members)),
      machine_(std::move(machine)),
      job_(members, {.model = machine_->options.model}, machine_->output, false, true) {
  for (runtime::Task& task : job_.tasks) {
    Worker& worker = workers.emplace_back(task, workers.size(), machine_->options.model);
    if (!worker.ppe) spus_.push_back(&worker);
  }
}

Results Simulation::results() const {
  Results all;
  for (const runtime::Task& task : job_.tasks) all.push_back(task.result());
  if (job_.tasks.front().member->spus) all.resize(1);
  return all;
}

void Simulation::wait_until(Worker& worker, Cycle cycle, Cause cause, Causes& account) {
  timeline.add(worker.index, cause == Cause::dma_wait ? Activity::dma_wait : Activity::other_wait,
               worker.now(), cycle);
  worker.pipeline().stall_until(cycle, cause, account);
}

bool Simulation::approach_channel(Worker& worker, Site& site, Cycle horizon) {
  if (site.channel == spu::MFC_RdAtomicStat)
    wait_until(worker, worker.atomic_done, Cause::dma_wait, site.causes);
  worker.due = std::max(worker.now(), worker.spu.ready_at(site.spu));
  if (worker.due > horizon) return false;
  worker.core.cycle = worker.due;
  return true;
}

void Simulation::run_spu(Worker& worker, Cycle horizon) {
  machine::Spu& spu = spu_of(worker);
  runtime::Executor& executor = worker.task.executor;
  // A slice begins by looking for the events that would interrupt it.
  const Cycle length = spu.state[slot::interrupts_enabled] != 0 ? slack : longest_slice;
  const Cycle limit = std::min(horizon, worker.now() + length) + (observer_ != nullptr ? 0 : slack);
  do {
    executor.prepare();
    if (observer_ != nullptr && (is_paused_ = observer_->pauses_before(worker))) break;
    Site& site = worker.ledger.find(spu.state.pc, spu.local_store.word(spu.state.pc));
    const bool uses_channel = site.channel != Site::no_channel;
    if (uses_channel && !approach_channel(worker, site, horizon)) return;
    const bool branched = executor.step();
    if (spu.status == Status::blocked) {
      worker.blocked_at = &site;
      worker.waits_for = cause_of_wait(worker);
      break;
    }
    const u32 target = branched ? static_cast<u32>(spu.state.pc)
                       : site.spu.kind == timing::SpuDemand::Kind::hint
                           ? hinted_target(worker, site)
                           : timing::SpuPipeline::not_taken;
    worker.spu.issue(site.spu, static_cast<u32>(site.address), target, site.causes);
    site.meets_erratum |= worker.spu.met_erratum();
    worker.ledger.note(site, branched, worker.spu);
    if (observer_ != nullptr) observer_->has_run(worker, site);
    if (site.channel == spu::MFC_Cmd && site.spu.writes == timing::SpuDemand::nothing_written) {
      const u32 opcode = preferred(worker, site.spu.reads[0]) & 0xFFFF;
      if (machine::is_atomic_command(opcode))
        worker.atomic_done =
            bus_.move_line(worker.task.number, opcode == spu::MFC_GETLLAR, worker.due);
    }
    if (uses_channel || (site.row->effects & isa::effect::enables_interrupts) != 0) break;
  } while (spu.status == Status::running && worker.spu.now() <= limit);
  worker.due = worker.now();
}

void Simulation::run_ppe(Worker& worker, Cycle horizon) {
  machine::Core& core = worker.core;
  runtime::Executor& executor = worker.task.executor;
  const machine::Storage& code = core.code();
  const Cycle limit =
      std::min(horizon, worker.now() + longest_slice) + (observer_ != nullptr ? 0 : slack);
  do {
    executor.prepare();
    if (observer_ != nullptr && (is_paused_ = observer_->pauses_before(worker))) break;
    const u64 pc = core.state.pc;
    Site& site = worker.ledger.find(pc, code.contains(pc) ? code.word(pc) : 0);
    const u64 data = site.ppe.address(&core.state[slot::gpr(0)]);
    core.cycle = worker.now();
    const bool branched = executor.step();
    if (site.ppe.loads && machine::Memory::is_problem_state(data))
      wait_until(worker, worker.now() + register_latency, Cause::channel_wait, site.causes);
    worker.ppe->issue(site.ppe, pc, data, branched, site.causes);
    worker.ledger.note(site, branched, *worker.ppe);
    if (observer_ != nullptr) observer_->has_run(worker, site);
  } while (core.status == Status::running && !core.has_alerted && worker.now() <= limit);
  worker.due = worker.now();
}

void Simulation::drop_transfers(Worker& worker) {
  bus_.drop(worker.task.number);
  spu_of(worker).mfc().drop_plans();
}

void Simulation::start_transfers(Worker& worker) {
  if (worker.core.has_ended()) return drop_transfers(worker);
  for (const auto& [number, is_get, is_list, ranges] : spu_of(worker).mfc().take_plans()) {
    timing::Bus::Transfer transfer{number, is_get, is_list, {}};
    for (const auto& [address, size] : ranges)
      transfer.pieces.push_back({owner_of(address, spus_.size()), address, size});
    bus_.start(worker.task.number, std::move(transfer), now_);
  }
}

void Simulation::run_slice(Worker& worker, const std::function<void()>& action) {
  const std::exception_ptr error = job_.run_slice(worker.task, &action);
  if (error) std::rethrow_exception(worker.task.error = error);
  // What the worker has done last may lie ahead of the others.
  now_ = std::max<Cycle>(now_, worker.core.cycle);
  if (!worker.ppe) start_transfers(worker);
  wake(now_);
}

void Simulation::wake(Cycle now) {
  for (Worker& worker : workers) {
    machine::Core& core = worker.core;
    core.has_alerted = false;
    core.obey_run_control();
    worker.task.phase =
        core.has_ended() ? runtime::Task::Phase::done : runtime::Task::Phase::parked;
    const bool is_blocked = core.status == Status::blocked;
    if (is_blocked) core.cycle = std::max(now, worker.now());
    const bool was_asleep =
        std::exchange(worker.is_asleep, core.has_ended() || (is_blocked && !core.can_proceed()));
    if (worker.is_asleep) {
      const auto alarm =
          is_blocked && core.hope() == machine::Hope::time ? core.alarm() : std::nullopt;
      worker.due = alarm ? static_cast<Cycle>(machine::first_cycle_of(*alarm)) : never;
    } else if (was_asleep) {
      is_blocked ? wait_until(worker, now, worker.waits_for, worker.blocked_at->causes)
                 : wait_until(worker, now, Cause::idle, worker.idle);
      worker.due = worker.now();
    }
  }
}

void Simulation::advance_bus() {
  const timing::Bus::Event event = bus_.advance();
  Worker& worker = *spus_[event.spu];
  if (const std::optional<u64> number = event.completed) {
    if (worker.core.has_ended()) return drop_transfers(worker);
    return run_slice(worker, [&, done = *number] { spu_of(worker).mfc().complete(done); });
  }
  (event.is_get ? worker.bytes_got : worker.bytes_put) += event.bytes;
  timeline.add(worker.index, event.is_get ? Activity::get : Activity::put, event.begin, event.end);
  worker.spu.lend_port(now_);
  if (event.owner != timing::Bus::main_memory) spus_[event.owner]->spu.lend_port(now_);
}

Simulation::End Simulation::advance(runtime::Patience& patience) {
  is_paused_ = false;
  wake(now_);
  while (!is_paused_) {
    Worker& worker = *std::ranges::min_element(workers, {}, &Worker::due);
    if (const Cycle event = bus_.next_event(); event != never && event <= worker.due) {
      now_ = event;
      advance_bus();
      continue;
    }
    if (worker.due == never)
      return std::ranges::all_of(job_.tasks, &runtime::Task::done) ? End::finished : End::stuck;
    patience.check();
    now_ = worker.due;
    if (worker.is_asleep) {
      wake(now_);
      continue;
    }
    Cycle horizon = bus_.next_event() - 1;
    for (const Worker& other : workers)
      horizon = &other != &worker ? std::min(horizon, other.due) : horizon;
    worker.core.cycle = now_;
    run_slice(worker, [&] {
      worker.task.executor.run_slice(
          [&] { worker.ppe ? run_ppe(worker, horizon) : run_spu(worker, horizon); });
    });
  }
  return End::paused;
}

Simulation::End Simulation::run(Timeout timeout, const Progress& progress, Observer* observer) {
  const std::function<void()> poll = [&] {
    machine_->poll();
    u64 instructions = 0;
    for (const Worker& worker : workers) instructions += worker.ledger.instructions;
    if (progress) progress(now_, instructions);
  };
  runtime::Patience patience(timeout, poll);
  observer_ = observer;
  End end{};
  job_.set_active(true);
  machine_->delivering([&] {
    try {
      end = advance(patience);
    } catch (const TimeoutError& error) {
      job_.set_active(false);
      throw TimeoutError(error.what() + runtime::whereabouts(job_));
    } catch (...) {
      job_.set_active(false);
      throw;
    }
  });
  job_.set_active(false);
  return end;
}

}  // namespace synth::inspect

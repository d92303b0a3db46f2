#include "runtime/machine.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>

namespace synth::runtime {
namespace {

Engine choose_engine(std::optional<Engine> wanted) {
  if (wanted == Engine::jit && !jit::available()) {
    throw ValueError("the JIT needs an x86-64 host with AVX2; this one has only the interpreter");
  }
  return wanted.value_or(jit::available() ? Engine::jit : Engine::interpreter);
}

int choose_threads(std::optional<int> wanted) {
  if (wanted && *wanted < 1)
    throw ValueError(fmt::format("threads is {}; it must be 1 or more", *wanted));
  if (wanted) return *wanted;
  cpu_set_t usable;
  return sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : 1;
}

bool finished(const Job& job) { return std::ranges::all_of(job.tasks, &Task::done); }

}  // namespace

Machine::Machine(ProcessorOptions options)
    : engine(choose_engine(options.engine)),
      model(options.model),
      output(std::move(options.output)),
      poll([this, own = std::move(options.poll)] {
        output.deliver();
        if (own) own();
      }),
      scheduler(choose_threads(options.threads)) {}

Machine::~Machine() {
  for (const auto& job : jobs_) scheduler.cancel(*job);
}

std::shared_ptr<Code> Machine::code_for(const std::shared_ptr<const object::Program>& program) {
  const std::lock_guard lock(mutex_);
  if (cache_.size() >= sweep_at_) {
    std::erase_if(cache_, [](const auto& entry) { return entry.second.program.expired(); });
    sweep_at_ = 2 * cache_.size() + 4;
  }
  Cached& cached = cache_[program.get()];
  if (cached.program.expired()) {
    cached = {program,
              std::make_shared<Code>(program->isa, program->origin,
                                     std::vector(program->text().begin(), program->text().end()),
                                     engine == Engine::jit)};
  }
  return cached.code;
}

/// One worker needs no other thread, and no lock.
void Machine::run_alone(Job& job, Patience& patience) {
  Task& task = job.tasks.front();
  try {
    while (true) {
      if (const std::exception_ptr error = job.run_slice(task)) std::rethrow_exception(error);
      if (task.core().status == machine::Status::stopped) break;
      if (task.stuck()) job.report_deadlock();
      patience.check();
    }
  } catch (...) {
    job.finish();
    throw;
  }
  job.finish();
}

void Machine::run(Job& job, Timeout timeout) {
  Patience patience(timeout, poll);
  delivering(
      [&] { job.tasks.size() == 1 ? run_alone(job, patience) : run_together(job, patience); });
}

void Machine::run_together(Job& job, Patience& patience) {
  scheduler.start(job, true);
  try {
    scheduler.wait(job, patience, [&] {
      if (finished(job)) return true;
      if (std::ranges::all_of(job.tasks,
                              [](const Task& task) { return task.done() || task.stuck(); }))
        job.report_deadlock();
      return false;
    });
  } catch (...) {
    scheduler.cancel(job);
    throw;
  }
}

void Machine::start(const std::shared_ptr<Job>& job) {
  release_finished();
  const std::lock_guard lock(mutex_);
  jobs_.push_back(job);
  scheduler.start(*job, false);
}

void Machine::release_finished() {
  std::vector<std::shared_ptr<Job>> ended;  // released after the locks
  const std::lock_guard lock(mutex_);
  const auto first = scheduler.inspect([&] {
    return std::partition(jobs_.begin(), jobs_.end(),
                          [](const auto& job) { return !finished(*job); });
  });
  ended.assign(std::make_move_iterator(first), std::make_move_iterator(jobs_.end()));
  jobs_.erase(first, jobs_.end());
}

}  // namespace synth::runtime

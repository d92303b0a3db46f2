#include "runtime/machine.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>

#include "runtime/reports.hpp"

namespace synth::runtime {
namespace {

Engine choose_engine(std::optional<Engine> wanted) {
  if (wanted == Engine::jit && !jit::available()) {
    throw ValueError("the JIT needs an x86-64 host with AVX2; this one has only the interpreter");
  }
  return wanted.value_or(jit::available() ? Engine::jit : Engine::interpreter);
}

int choose_threads(const ProcessorOptions& options) {
  const std::optional<int> wanted = options.threads;
  if (wanted && *wanted < 1)
    throw ValueError(fmt::format("threads is {}; it must be 1 or more", *wanted));
  if (options.check || options.seed) return 1;
  if (wanted) return *wanted;
  cpu_set_t usable;
  return sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : 1;
}

}  // namespace

Machine::Machine(ProcessorOptions options)
    : options(std::move(options)),
      engine(choose_engine(this->options.engine)),
      output(this->options.output),
      poll([this] {
        output.deliver();
        if (this->options.poll) this->options.poll();
      }),
      scheduler(choose_threads(this->options), !this->options.seed) {}

Machine::~Machine() {
  for (const auto& job : jobs_) scheduler.cancel(*job);
}

std::shared_ptr<Code> Machine::code_for(const std::shared_ptr<const object::Program>& program,
                                        u64 origin) {
  const std::lock_guard lock(mutex_);
  if (cache_.size() >= sweep_at_) {
    std::erase_if(cache_, [](const auto& entry) { return entry.second.program.expired(); });
    sweep_at_ = 2 * cache_.size() + 4;
  }
  Cached& cached = cache_[{program.get(), origin}];
  if (cached.program.expired()) {
    cached = {program,
              std::make_shared<Code>(program->isa, origin,
                                     std::vector(program->text().begin(), program->text().end()),
                                     engine == Engine::jit)};
    // An SPU program is long for what one call on small arrays does with it.
    if (program->isa == Isa::spu && cached.code->jit && !options.engine && !options.seed)
      cached.code->heat = std::vector<std::atomic<int>>(program->text_words);
  }
  return cached.code;
}

/// One worker needs no other thread, and no lock.
bool Machine::run_alone(Job& job, Patience& patience) {
  Task& task = job.tasks.front();
  machine::Core& core = task.core();
  while (core.status == machine::Status::running && !core.has_alerted) {
    if (const std::exception_ptr error = job.run_slice(task)) std::rethrow_exception(error);
    if (core.has_ended()) return true;
    patience.check();
  }
  return false;
}

void Machine::run_together(Job& job, Patience& patience) {
  scheduler.start(job);
  scheduler.wait(job, patience, [&] {
    if (!job.is_active()) return true;
    if (job.is_deadlocked()) throw make_deadlock(job);
    return false;
  });
}

Results Machine::run(Job& job, Timeout timeout) {
  Patience patience(timeout, poll);
  job.set_active(true);
  delivering([&] {
    try {
      // With a seed there is no pool, and other runs advance only while this one is scheduled.
      if (job.tasks.size() > 1 || options.seed || !run_alone(job, patience))
        run_together(job, patience);
    } catch (const TimeoutError& error) {
      std::string places;
      scheduler.pause(job, [&] {
        places = whereabouts(job);
        job.ending = true;
      });
      throw TimeoutError(error.what() + places);
    } catch (...) {
      scheduler.cancel(job);
      throw;
    }
  });
  job.set_active(false);
  Results results;
  results.reserve(job.tasks.size());
  for (const Task& task : job.tasks) results.push_back(task.result());
  return results;
}

std::vector<Thread> Machine::start(Members members) {
  const auto job = std::make_shared<Job>(members, options, output, true);
  std::vector<Thread> threads;
  threads.reserve(job->tasks.size());
  for (Task& task : job->tasks)
    threads.emplace_back(shared_from_this(), std::shared_ptr<Task>(job, &task));
  release_finished();
  scheduler.start(*job);
  keep(job);
  return threads;
}

void Machine::keep(const std::shared_ptr<Job>& job) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::find(jobs_, job) == jobs_.end()) jobs_.push_back(job);
}

void Machine::release_finished() {
  std::vector<std::shared_ptr<Job>> ended;  // released after the locks
  const std::lock_guard lock(mutex_);
  const auto first = scheduler.inspect([&] {
    for (const auto& job : jobs_) {
      if (job.use_count() > 1 || !job->needs_host()) continue;
      job->ending = true;
      scheduler.review(*job);
    }
    return std::partition(jobs_.begin(), jobs_.end(),
                          [](const auto& job) { return job->is_active(); });
  });
  ended.assign(std::make_move_iterator(first), std::make_move_iterator(jobs_.end()));
  jobs_.erase(first, jobs_.end());
}

}  // namespace synth::runtime

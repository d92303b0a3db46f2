#include "synth/runtime/processor.hpp"

#include <fmt/core.h>

#include "runtime/machine.hpp"

namespace synth {
namespace {

int count_workers(Isa isa, const RunOptions& options) {
  const bool on_spus = isa == Isa::spu;
  const std::string_view name = on_spus ? "n_spus" : "n_threads";
  if (on_spus ? options.n_threads : options.n_spus) {
    throw ValueError(fmt::format("this is {} stream; give its number of workers as {}",
                                 on_spus ? "an SPU" : "a PPE", name));
  }
  const int count = (on_spus ? options.n_spus : options.n_threads).value_or(1);
  const int limit = on_spus ? 8 : 64;
  if (count < 1 || count > limit)
    throw ValueError(fmt::format("{} is {}, outside 1..{}", name, count, limit));
  return count;
}

}  // namespace

std::unique_ptr<runtime::Job> Kernel::make_job(std::span<const Argument> arguments) const {
  const runtime::Launch launch{count_workers(program_->isa, options_), options_.returns_float,
                               machine_->model};
  try {
    return std::make_unique<runtime::Job>(program_, code_, arguments, launch, machine_->output);
  } catch (const runtime::OverlapError&) {
    const auto& twin = program_->for_overlap;
    if (!twin) throw;
    object::check_fits_local_store(*twin);
    return std::make_unique<runtime::Job>(twin, machine_->code_for(twin), arguments, launch,
                                          machine_->output);
  }
}

Results Kernel::run(std::span<const Argument> arguments) const {
  const auto job = make_job(arguments);
  machine_->run(*job, options_.timeout);
  Results results;
  for (const runtime::Task& task : job->tasks) results.push_back(job->result(task));
  return results;
}

std::vector<Thread> Kernel::start(std::span<const Argument> arguments) const {
  if (options_.timeout) throw ValueError("an asynchronous run takes no timeout; give it to join()");
  const std::shared_ptr<runtime::Job> job = make_job(arguments);
  const int workers = static_cast<int>(job->tasks.size());
  std::vector<Thread> threads;
  threads.reserve(workers);
  for (int rank = 0; rank < workers; ++rank) threads.emplace_back(machine_, job, rank);
  machine_->start(job);
  return threads;
}

std::vector<std::string> Kernel::parameter_names() const {
  std::vector<std::string> names;
  for (const object::Parameter& parameter : program_->signature.parameters) {
    if (!parameter.bound) names.push_back(parameter.name);
  }
  return names;
}

Processor::Processor(ProcessorOptions options)
    : machine_(std::make_shared<runtime::Machine>(std::move(options))) {}

Engine Processor::engine() const { return machine_->engine; }

int Processor::threads() const { return machine_->scheduler.threads(); }

Kernel Processor::compile(const Stream& c, const RunOptions& options) const {
  count_workers(c.isa(), options);
  Kernel kernel;
  kernel.machine_ = machine_;
  kernel.program_ = c.program();
  for (const std::string& warning : c.take_warnings())
    fmt::print(stderr, "synth: warning: {}\n", warning);
  object::check_fits_local_store(*kernel.program_);
  kernel.code_ = machine_->code_for(kernel.program_);
  kernel.options_ = options;
  return kernel;
}

}  // namespace synth

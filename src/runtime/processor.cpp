#include "synth/runtime/processor.hpp"

#include <fmt/core.h>

#include "runtime/machine.hpp"
#include "runtime/spare_job.hpp"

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
  const int limit = runtime::max_workers(isa);
  if (count < 1 || count > limit)
    throw ValueError(fmt::format("{} is {}, outside 1..{}", name, count, limit));
  if (!on_spus && (!options.start || options.signal_modes != RunOptions().signal_modes))
    throw ValueError("start and signal_modes are for SPU streams");
  return count;
}

}  // namespace

std::shared_ptr<runtime::Member> Kernel::bind(std::span<const Argument> arguments) const {
  const int workers = count_workers(program_->isa, options_);
  const auto make = [&](const auto& program, std::shared_ptr<runtime::Code> code) {
    return std::make_shared<runtime::Member>(
        runtime::Member{program, std::move(code),
                        runtime::bind_arguments(*program, arguments, workers), options_, workers});
  };
  try {
    return make(program_, code_);
  } catch (const runtime::OverlapError&) {
    const auto& twin = program_->for_overlap;
    if (!twin) throw;
    object::check_fits_local_store(*twin);
    return make(twin, machine_->code_for(twin, twin->origin));
  }
}

std::vector<std::shared_ptr<runtime::Member>> Kernel::bind_all(
    std::span<const Argument> arguments) const {
  const std::shared_ptr<runtime::Member> first = bind(arguments);
  const auto& program = first->program->on_spus;
  if (!program) return {first};
  const int workers = first->spus.emplace(first->program->needs_one_spu ? 1 : spus_);
  return {first, std::make_shared<runtime::Member>(
                     runtime::Member{program,
                                     machine_->code_for(program, 0),
                                     runtime::borrow_arguments(*program, first->arguments, workers),
                                     {},
                                     workers})};
}

Results Kernel::run(std::span<const Argument> arguments) const {
  if (!options_.start)
    throw ValueError("nobody would start these SPUs; use an asynchronous run or a group");
  std::unique_ptr<runtime::Job> job = spare_->restart(arguments);
  if (!job) job = machine_->prepare(bind_all(arguments));
  Results results = machine_->run(*job, options_.timeout);
  spare_->offer(std::move(job));
  if (spus_ != 0) results.resize(1);
  return results;
}

std::vector<Thread> Kernel::start(std::span<const Argument> arguments) const {
  if (options_.timeout) throw ValueError("an asynchronous run takes no timeout; give it to join()");
  std::vector<Thread> threads = machine_->start(bind_all(arguments));
  if (spus_ != 0) threads.erase(threads.begin() + 1, threads.end());
  return threads;
}

std::vector<std::string> Kernel::parameter_names() const {
  return program_->signature.declared_names();
}

Stream Kernel::stream() const { return Stream(*program_); }

const ProcessorOptions& Kernel::processor_options() const { return machine_->options; }

const ProcessorOptions& Processor::options() const { return machine_->options; }

Processor::Processor(ProcessorOptions options)
    : machine_(std::make_shared<runtime::Machine>(std::move(options))) {}

Engine Processor::engine() const { return machine_->engine; }

int Processor::threads() const { return machine_->scheduler.threads(); }

Kernel Processor::compile(const Stream& c, const RunOptions& options) const {
  Kernel kernel;
  kernel.machine_ = machine_;
  kernel.program_ = c.program();
  kernel.options_ = options;
  if (kernel.program_->on_spus) {
    if (options.n_threads)
      throw ValueError("this kernel is offloaded; give its number of workers as n_spus");
    kernel.spus_ = count_workers(Isa::spu, options);
    kernel.options_.n_spus.reset();
  }
  count_workers(c.isa(), kernel.options_);
  for (const std::string& warning : c.take_warnings())
    fmt::print(stderr, "synth: warning: {}\n", warning);
  object::check_fits_local_store(*kernel.program_);
  kernel.code_ = machine_->code_for(kernel.program_, kernel.program_->origin);
  kernel.spare_ = std::make_shared<runtime::SpareJob>();
  return kernel;
}

Thread Processor::spu(std::array<SignalMode, 2> signal_modes) const {
  const Stream nothing(object::Program{.isa = Isa::spu, .signature = object::hand_written()});
  return compile(nothing, {.signal_modes = signal_modes, .start = false}).start().front();
}

}  // namespace synth

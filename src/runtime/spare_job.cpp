#include "runtime/spare_job.hpp"

namespace synth::runtime {
namespace {

/// A larger one is quicker to get anew than to clear, and not worth holding on to.
constexpr u64 largest_low_region = 16 << 10;

bool can_run_again(const Job& job) {
  const Task& task = job.tasks.front();
  const machine::Core& core = task.core();
  const machine::Storage& low = core.memory.low();
  const object::Signature& signature = task.member->program->signature;
  const bool has_region_each =
      core.memory.region_count() == 1 + task.member->arguments.arrays.size();
  return job.tasks.size() == 1 && core.isa == Isa::ppc && core.checker == nullptr && !job.random &&
         !job.has_copies() && has_region_each && low.size() <= largest_low_region &&
         low.text_version() == 0 && !signature.untyped && !signature.takes_workspace &&
         signature.disjoint.empty();
}

}  // namespace

std::unique_ptr<Job> SpareJob::restart(std::span<const Argument> arguments) {
  std::unique_ptr<Job> job = take();
  if (!job) return nullptr;
  Member& member = *job->tasks.front().member;
  if (!rebind_arguments(member.arguments, *member.program, arguments)) return nullptr;
  job->restart();
  return job;
}

void SpareJob::offer(std::unique_ptr<Job> job) {
  if (!can_run_again(*job)) return;
  const Task& task = job->tasks.front();
  task.core().reservation.reset();
  for (MappedArray& array : task.member->arguments.arrays) array.view.owner.reset();
  const std::unique_ptr<Job> other(job_.exchange(job.release()));
}

}  // namespace synth::runtime

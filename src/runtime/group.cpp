#include "synth/runtime/group.hpp"

#include <fmt/core.h>

#include "runtime/machine.hpp"

namespace synth {
namespace {

/// From an item for each worker to a list for each member.
template <class List>
std::vector<List> split(const auto& items, runtime::Members members) {
  std::vector<List> lists;
  auto next = items.begin();
  for (const auto& member : members) {
    lists.emplace_back().assign(next, next + member->workers);
    next += member->workers;
  }
  return lists;
}

}  // namespace

void Group::add(const Stream& c, const RunOptions& options, std::vector<Argument> arguments) {
  if (options.timeout) throw ValueError("a group has one timeout; give it to run()");
  if (c.program()->on_spus)
    throw ValueError("an offloaded kernel has its own SPUs, and cannot join a group");
  Part part{processor_.compile(c, options), std::move(arguments)};
  int workers = part.kernel.bind(part.arguments)->workers;
  for (const Part& other : parts_) {
    const RunOptions& its = other.kernel.options();
    if (other.kernel.program_->isa == c.isa())
      workers += its.n_spus.value_or(its.n_threads.value_or(1));
  }
  if (workers > runtime::max_workers(c.isa())) {
    throw ValueError(fmt::format("the group would have {} {}; the limit is {}", workers,
                                 c.isa() == Isa::spu ? "SPUs" : "PPE threads",
                                 runtime::max_workers(c.isa())));
  }
  parts_.push_back(std::move(part));
}

std::vector<std::shared_ptr<runtime::Member>> Group::bind() const {
  if (parts_.empty()) throw ValueError("the group has no program");
  std::vector<std::shared_ptr<runtime::Member>> members;
  members.reserve(parts_.size());
  for (const Part& part : parts_) members.push_back(part.kernel.bind(part.arguments));
  const std::vector<u64> origins = runtime::choose_origins(members);
  for (std::size_t i = 0; i < members.size(); ++i)
    members[i]->code = parts_[i].kernel.machine_->code_for(members[i]->program, origins[i]);
  return members;
}

std::vector<Results> Group::run(Timeout timeout) const {
  const auto members = bind();
  runtime::Machine& machine = *parts_[0].kernel.machine_;
  return split<Results>(machine.run(*machine.prepare(members), timeout), members);
}

std::vector<std::vector<Thread>> Group::start() const {
  const auto members = bind();
  return split<std::vector<Thread>>(parts_[0].kernel.machine_->start(members), members);
}

}  // namespace synth

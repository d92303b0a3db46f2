#include "runtime/job.hpp"

#include <algorithm>
#include <utility>

#include "runtime/reports.hpp"
#include "runtime/services.hpp"

namespace synth::runtime {

Result Task::result() const {
  if (error) std::rethrow_exception(error);
  return core().status == machine::Status::stopped ? read_result(*member, core()) : Result{};
}

Job::Job(Members members, const ProcessorOptions& options, Output& output, bool is_async,
         bool is_timed)
    : is_async(is_async),
      is_timed(is_timed),
      random(options.seed ? std::make_unique<std::mt19937_64>(*options.seed) : nullptr),
      memory_(make_memory(members)),
      checker_(options.check ? std::make_unique<machine::Checker>() : nullptr),
      output_(output) {
  for (std::size_t i = 0; i < members.size(); ++i) {
    for (const auto& earlier : members.first(i))
      check_can_run_together(earlier->arguments.arrays, members[i]->arguments.arrays);
    map(*members[i]);
  }
  tasks.reserve(total_workers(members));
  u64 stack_top = memory_->low().base() + memory_->low().size();
  for (const auto& member : members) add_tasks(member, options.model, stack_top);
}

void Job::map(Member& member) {
  member.arguments.map(*memory_);
  for (MappedArray& array : member.arguments.arrays) {
    if (array.copy.empty()) continue;
    has_copies_ = true;
    if (is_async) array.agreed = array.copy;
  }
}

void Job::add_tasks(const std::shared_ptr<Member>& member, Model model, u64& stack_top) {
  const Isa isa = member->program->isa;
  const auto first = static_cast<int>(
      std::ranges::count_if(tasks, [&](const Task& task) { return task.core().isa == isa; }));
  const auto observe = [&](machine::Core& core) {
    core.checker = checker_.get();
    core.random = random.get();
    core.is_watched = is_async;
    core.is_timed = is_timed;
  };
  for (int rank = 0; rank < member->workers; ++rank) {
    std::unique_ptr<machine::Core> core;
    if (isa == Isa::ppc) {
      auto ppe = std::make_unique<machine::Ppe>(*memory_);
      observe(*ppe);
      stack_top = load(*ppe, *member, rank, stack_top);
      core = std::move(ppe);
    } else {
      auto spu = std::make_unique<machine::Spu>(*memory_);
      observe(*spu);
      spu->is_powerxcell = model == Model::powerxcell8i;
      for (const int index : {0, 1}) {
        if (member->options.signal_modes[index] == SignalMode::or_) spu->ports.use_or_mode(index);
      }
      load(*spu, *member, rank);
      core = std::move(spu);
    }

    if (!member->options.start) core->halt();
    tasks.push_back({*this, member, first + rank, {std::move(core), member->code}});
  }
}

std::shared_ptr<Member> Job::replace(Task& task, std::shared_ptr<Member> member) {
  const auto each_other = [&](auto visit) {
    for (const Task& other : tasks) {
      if (&other != &task) visit(other);
    }
  };
  each_other([&](const Task& other) {
    check_can_run_together(other.member->arguments.arrays, member->arguments.arrays);
  });
  reconcile();
  const auto release = [&](const Member* unused) {
    if (unused != nullptr) unused->arguments.unmap(*memory_);
    for (const Task& each : tasks) {
      each.core().reservation.clear();
      each.core().read_memory_map();
    }
  };
  auto& spu = static_cast<machine::Spu&>(task.core());
  try {
    map(*member);
    load(spu, *member, 0);
  } catch (...) {
    release(member.get());
    throw;
  }
  spu.end(machine::Trap::Cause::other);
  task.error = nullptr;
  task.executor.switch_to(member->code);
  std::swap(task.member, member);
  bool is_shared = false;
  each_other([&](const Task& other) { is_shared |= other.member == member; });
  release(is_shared ? nullptr : member.get());
  if (active_) presence_.enter(spans(true));
  return member;
}

void Job::restart() {
  Task& task = tasks.front();
  const Member& member = *task.member;
  for (const MappedArray& array : member.arguments.arrays)
    memory_->move(array.address, array.view.data);
  machine::Storage& low = memory_->low();
  const u64 text_size = low.text_end() - low.base();
  std::fill_n(low.data() + text_size, low.size() - text_size, std::byte{0});
  if (const std::span words(member.program->words); words.size_bytes() > text_size)
    low.load(low.text_end(), words.subspan(text_size / 4));
  auto& ppe = static_cast<machine::Ppe&>(task.core());
  ppe.reset();
  load(ppe, member, 0, low.base() + low.size());
  task.phase = Task::Phase::parked;
}

void Job::reconcile() {
  const Member* last = nullptr;
  for (const Task& task : tasks) {
    if (std::exchange(last, task.member.get()) != task.member.get())
      reconcile_copies(task.member->arguments.arrays);
  }
}

std::vector<machine::Span> Job::spans(bool only_written) const {
  std::vector<machine::Span> all;
  for (const Task& task : tasks) {
    for (const MappedArray& array : task.member->arguments.arrays) {
      if (array.written || !only_written) all.push_back(span_of(array.view));
    }
  }
  return all;
}

void Job::set_active(bool active) {
  if (std::exchange(active_, active) == active) return;
  if (active) return is_async ? presence_.enter(spans(true)) : presence_.enter();
  presence_.leave();
  if (has_copies_) reconcile();
}

void Job::leave_in_parent() {
  left_in_parent = true;
  active_ = false;
  for (Task& task : tasks) {
    task.phase = Task::Phase::done;
    task.error = std::make_exception_ptr(runtime::left_in_parent());
  }
}

bool Job::is_deadlocked() const {
  using machine::Hope;
  if (is_async) return is_stuck(Hope::none);
  return is_stuck(Hope::memory) && (is_stuck(Hope::host) || !Presence::has_company(spans(false)));
}

bool Job::needs_host() const {
  return std::ranges::all_of(tasks, [](const Task& task) {
    return task.done() || task.suspended ||
           (task.stuck() && task.core().hope() <= machine::Hope::host);
  });
}

bool Job::is_stuck(machine::Hope hope) const {
  return std::ranges::all_of(tasks, [&](const Task& task) {
    return task.done() || (task.stuck() && task.core().hope() <= hope);
  });
}

std::exception_ptr Job::run_slice(Task& task, const std::function<void()>* instead) const noexcept {
  machine::Core& core = task.core();
  try {
    try {
      instead != nullptr ? (*instead)() : task.executor.run_slice();
      serve(core, output_);
      core.publish_status();
    } catch (const machine::Trap& trap) {
      core.end(trap.cause);
      throw make_fault(task, trap);
    }
  } catch (...) {
    return std::current_exception();
  }
  return nullptr;
}

}  // namespace synth::runtime

// Says what went wrong in a run, in the user's terms. The tasks named must not be running.
#pragma once

#include "machine/trap.hpp"
#include "runtime/job.hpp"

namespace synth::runtime {

/// Such as "SPU 3".
std::string name_of(const Task& task);
/// The user's line, the processor and the instruction at that address.
std::string describe(const Task& task, u64 pc);

Fault make_fault(const Task& task, const machine::Trap& trap);
/// Names what each task that is stuck waits for.
Deadlock make_deadlock(const Job& job);
/// For a wait on a task that has ended.
Deadlock make_deadlock(const Task& task, const std::string& problem);
/// For any use of a run that was under way when this process was forked.
ValueError left_in_parent();
/// A line for each task that has not ended, with where it is.
std::string whereabouts(const Job& job);

}  // namespace synth::runtime

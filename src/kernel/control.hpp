// The rules for loops, branches, subroutines and results.
#pragma once

#include "kernel/recorder.hpp"

namespace synth::kernel {

// Each `open` starts a block and returns it, for `close`.
BlockId open_if(Recorder& r, Node condition);
BlockId open_else(Recorder& r);
BlockId open_single(Recorder& r);
BlockId open_region(Recorder& r);
/// The lock has been taken. `close` calls `unlock`.
BlockId open_mutex(Recorder& r, std::function<void()> unlock);
BlockId open_while(Recorder& r);
/// Ends the condition of the While that has just opened.
void test_while(Recorder& r, BlockId body, Node condition);
/// Gives the loop its index, and its count of active lanes if `vectors`.
Scope& open_loop(Recorder& r, Loop loop, bool vectors);
/// Returns the subroutine's number too.
std::pair<BlockId, int> open_subroutine(Recorder& r, std::span<const Type> parameters);
void set_subroutine_result(Recorder& r, ValueId value);

/// Does nothing if a block inside is still open; that is reported when the kernel is finished.
void close(Recorder& r, BlockId body);

/// A break, or else a continue.
void leave_loop(Recorder& r, bool breaks);
/// Returns none if the subroutine has no result.
ValueId call(Recorder& r, int subroutine, std::span<const ValueId> arguments);
void ret(Recorder& r, ValueId value);
void add_barrier(Recorder& r, bool asked_for = false);

/// Throws unless every block is closed, every path has a result, and raw branches are in order.
void check_complete(const Recorder& r);

}  // namespace synth::kernel

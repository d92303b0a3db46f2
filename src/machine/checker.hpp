// Finds the races that the hardware lets pass in silence. A transfer counts as running from its
// start until the program has learnt of its end.
#pragma once

#include <deque>
#include <vector>

#include "machine/command.hpp"
#include "machine/memory.hpp"

namespace synth::machine {

class SpanSet {
 public:
  void add(Span span) { spans_.push_back(span); }
  /// Call before the rest.
  void sort();
  [[nodiscard]] const std::vector<Span>& spans() const { return spans_; }
  /// Leaving out `margin` bytes at both ends of each member.
  [[nodiscard]] bool overlaps(Span span, u64 margin = 0) const;

 private:
  std::vector<Span> spans_;
};

/// The bytes that a command touches, in local stores and in main memory.
struct Footprint {
  SpanSet reads;
  SpanSet writes;
};

class CommandQueue;

/// For the cores of one run. Each check throws a Trap.
class Checker {
 public:
  /// For a load or store that has been found legal. An SPU's address is in its local store.
  void access(Core& core, u64 pc, u64 address, u64 size, bool write);
  void begin(Core& spu, const CommandQueue* queue, const Command& command, Footprint footprint);
  void check_stop(const CommandQueue* queue) const;

  /// The program has learnt that the commands of these tags with a number below `bound` have ended.
  void complete(const CommandQueue* queue, u32 tags, u64 bound);
  /// The same for one command, or for the part of a list that has moved.
  void complete_one(const CommandQueue* queue, const Command& command);

 private:
  struct Transfer {
    const CommandQueue* queue;
    Command command;
    Footprint footprint;
    /// Whether others may know of its end: a put follows it, or it is small enough to be a flag.
    bool is_public;

    [[nodiscard]] bool collides(Span span, bool write) const;
  };

  std::deque<Transfer> running_;
};

}  // namespace synth::machine

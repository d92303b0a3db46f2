// How a program would run on a Cell: its cycles, and the reason for each.
#pragma once

#include <functional>
#include <string>

#include "synth/runtime/call.hpp"
#include "synth/support/causes.hpp"
#include "synth/support/where.hpp"

namespace synth {

class Stream;

struct Profile {
  /// Summed over the workers that run its program.
  struct Instruction {
    int program;  // of a group
    std::uint64_t address;
    std::string symbol;  // a label at that address
    std::string text;
    std::string_view pipe;  // "even" or "odd"; on the PPE, a unit
    int latency;
    Where where;
    std::uint64_t count;
    Causes causes;
  };
  struct Line {
    Where where;
    std::string source;
    std::uint64_t count;  // of instructions
    Causes causes;
  };

  /// One instruction on its way through the pipeline. It waits from `begins` to `issues`, and then
  /// holds up the next until `ends`.
  struct Step {
    std::size_t instruction;  // an index
    std::uint64_t begins, issues, ends;
    Cause before, after;
  };

  enum class Activity : std::uint8_t { compute, dma_wait, other_wait, get, put };
  /// Cycles by Activity. Gets and puts go on beside the rest.
  using Interval = std::array<std::uint64_t, 5>;

  struct Worker {
    std::string name;
    std::uint64_t cycles;
    std::uint64_t instructions;
    Causes causes;  // they add up to the whole run's cycles
    std::uint64_t bytes_got, bytes_put;
    std::vector<Interval> timeline;
  };
  struct Area {
    std::string name;
    std::uint32_t address, size;
  };

  /// The SPUs' cycles, by what they served.
  struct Overheads {
    std::uint64_t work = 0, lookup = 0, dma_wait = 0, write_back = 0, barrier = 0;
  };

  static constexpr std::uint64_t longest_drawn_stall = 24;

  Results results;
  /// Until the last worker ends.
  std::uint64_t cycles = 0;
  /// Over all workers, so they add up to `cycles` for each.
  Causes causes;
  std::vector<Worker> workers;
  Overheads overheads;
  std::uint64_t interval = 1;             // the cycles in each entry of a timeline
  std::vector<Instruction> instructions;  // by program and address
  std::vector<Line> lines;                // the costliest first
  /// Trips of the first worker's hottest loop, or else the start of its program.
  std::vector<Step> steps;
  std::vector<Area> areas;  // of the first SPU's local store
  /// What the hardware may not survive.
  std::vector<std::string> warnings;

  [[nodiscard]] double seconds() const { return static_cast<double>(cycles) / clock_rate; }

  // As plain text
  [[nodiscard]] std::string summary() const;
  [[nodiscard]] std::string listing() const;
  [[nodiscard]] std::string pipeline() const;
  [[nodiscard]] std::string timeline() const;
  [[nodiscard]] std::string local_store() const;
};

/// Called about every 20 ms with the cycles and the instructions so far.
using Progress = std::function<void(std::uint64_t cycles, std::uint64_t instructions)>;

/// Times each instruction once, in order, without running any. Only a branch that is hinted or
/// unconditional counts as taken.
Profile preview(const Stream& c);

}  // namespace synth

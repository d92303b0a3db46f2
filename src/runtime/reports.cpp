#include "runtime/reports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "isa/syntax.hpp"
#include "runtime/registers.hpp"

namespace synth::runtime {
namespace {

/// The task's own, or the overlay that it has there now.
const object::Program& program_at(const Task& task, u64 pc) {
  for (const object::Program& overlay : task.member->program->overlays) {
    u64 address = overlay.origin;
    const auto is_there = [&](u32 word) {
      return task.core().code().word(std::exchange(address, address + 4)) == word;
    };
    if (pc - overlay.origin < 4 * overlay.words.size() &&
        std::ranges::all_of(overlay.words, is_there))
      return overlay;
  }
  return *task.member->program;
}

/// One instruction of a task.
class Location {
 public:
  Location(const Task& task, u64 pc)
      : task_(task),
        program_(program_at(task, pc)),
        pc_(pc),
        offset_(pc - (&program_ == task.member->program.get() ? task.member->code->base
                                                              : program_.origin)) {
    const machine::Storage& code = task.core().code();
    if (code.contains(pc)) word_ = code.word(pc);
  }
  explicit Location(const Task& task) : Location(task, task.core().state.pc) {}

  /// The user's line, the processor and the instruction.
  [[nodiscard]] std::string describe() const {
    return program_.lines[offset_ / 4].prefix(fmt::format("{} at 0x{:x}{}{}", name_of(task_), pc_,
                                                          word_ ? " (" + instruction() + ")" : "",
                                                          symbol()));
  }

  [[nodiscard]] Fault::Details details(std::string rule) const {
    return {name_of(task_),  pc_,
            instruction(),   program_.lines[offset_ / 4],
            std::move(rule), read_registers(task_.core())};
  }

  /// The check that a trap here stands for.
  [[nodiscard]] std::optional<std::string> guard() const {
    const auto found = program_.guards.find(offset_ / 4);
    if (found == program_.guards.end()) return std::nullopt;
    const object::Guard& guard = found->second;
    const machine::State& state = task_.core().state;
    std::string text = guard.message;
    for (const auto& [mark, reg] :
         {std::pair{"{index}", guard.index_register}, {"{extent}", guard.extent_register}}) {
      const s64 number = program_.isa == Isa::spu
                             ? static_cast<s32>(state[machine::slot::spu(reg)].words[0])
                             : static_cast<s64>(state[machine::slot::gpr(reg)]);
      if (const std::size_t at = text.find(mark); at != std::string::npos)
        text.replace(at, std::strlen(mark), std::to_string(number));
    }
    if (text.ends_with(" 1 elements") || text.ends_with(" 1 whole vectors")) text.pop_back();
    return text;
  }

  /// A line for each general register that the instruction reads.
  [[nodiscard]] std::string operands(const Registers& registers) const {
    const isa::Row* row = word_ ? isa::decode(program_.isa, *word_) : nullptr;
    std::string text;
    for (std::size_t i = 0; row != nullptr && i < row->arity; ++i) {
      const isa::Field& field = *row->fields[i];
      if (!field.reads() || (field.kind != isa::Kind::gpr && field.kind != isa::Kind::spu))
        continue;
      const std::string name = fmt::format("r{}", row->extract(*word_)[i]);
      const RegisterValue& value = registers.at(name);
      const std::string line =
          field.kind == isa::Kind::gpr
              ? fmt::format("\n  {} = 0x{:x}", name, std::get<u64>(value))
              : fmt::format("\n  {} = {:08x}", name, fmt::join(std::get<Quadword>(value), " "));
      if (text.find(line) == std::string::npos) text += line;
    }
    return text;
  }

 private:
  [[nodiscard]] std::string instruction() const {
    return word_ ? isa::disassemble(program_.isa, *word_) : "";
  }
  [[nodiscard]] std::string symbol() const {
    const std::pair<const std::string, u64>* nearest = nullptr;
    for (const auto& symbol : program_.symbols) {
      if (symbol.second <= program_.origin + offset_ &&
          (nearest == nullptr || symbol.second > nearest->second))
        nearest = &symbol;
    }
    const bool is_known = nearest != nullptr && offset_ < 4 * program_.text_words &&
                          isa::is_plain_symbol(nearest->first);
    return is_known ? " in " + nearest->first : "";
  }

  const Task& task_;
  const object::Program& program_;
  u64 pc_;
  u64 offset_;
  std::optional<u32> word_;
};

}  // namespace

std::string name_of(const Task& task) {
  return fmt::format("{} {}", task.core().isa == Isa::spu ? "SPU" : "PPE thread", task.number);
}

std::string describe(const Task& task, u64 pc) { return Location(task, pc).describe(); }

Fault make_fault(const Task& task, const machine::Trap& trap) {
  const Location at(task, trap.issuer.core == &task.core() ? trap.issuer.pc : task.core().state.pc);
  const auto guard = trap.cause == machine::Trap::Cause::halt ? at.guard() : std::nullopt;
  Fault::Details details = at.details(guard.value_or(trap.what()));
  std::string text = at.describe() + ": " + details.rule;
  for (const Task& other : task.job.tasks) {
    if (&other.core() == trap.rival.core)
      text += "\n  that transfer: " + Location(other, trap.rival.pc).describe();
  }
  if (!guard && trap.issuer.core == nullptr) text += at.operands(details.registers);
  return {text, std::move(details)};
}

Deadlock make_deadlock(const Job& job) {
  std::string text = "deadlock";
  Fault::Details first;
  for (const Task& task : job.tasks) {
    if (task.phase != Task::Phase::parked || task.core().status != machine::Status::blocked)
      continue;
    const std::string rule = "waits " + task.core().awaited();
    text += fmt::format("\n  {} {}", Location(task).describe(), rule);
    if (first.processor.empty()) first = Location(task).details(rule);
  }
  for (const Task& task : job.tasks) {
    if (task.done()) text += fmt::format("\n  {} has ended", name_of(task));
  }
  return {text, std::move(first)};
}

Deadlock make_deadlock(const Task& task, const std::string& problem) {
  Fault::Details details = Location(task).details("has ended, and " + problem);
  const std::string text = details.processor + " " + details.rule;
  return {text, std::move(details)};
}

ValueError left_in_parent() {
  return ValueError{"this run began before the process was forked, and goes on only in the parent"};
}

std::string whereabouts(const Job& job) {
  std::string text;
  for (const Task& task : job.tasks) {
    const machine::Core& core = task.core();
    if (core.has_ended()) continue;
    text +=
        fmt::format("\n  {} {}", Location(task).describe(),
                    core.status == machine::Status::blocked ? "waits " + core.awaited() : "runs");
  }
  return text;
}

}  // namespace synth::runtime

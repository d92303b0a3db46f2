#include "runtime/job.hpp"

#include <fmt/core.h>

#include <cstring>

#include "isa/syntax.hpp"
#include "machine/trap.hpp"
#include "runtime/services.hpp"

namespace synth::runtime {

Job::Job(std::shared_ptr<const object::Program> program, const std::shared_ptr<Code>& code,
         std::span<const Argument> arguments, const Launch& launch, Output& output)
    : program_(std::move(program)),
      arguments_(bind_arguments(*program_, arguments, launch.workers)),
      memory_(make_memory(*program_, launch.workers)),
      returns_float_(launch.returns_float),
      output_(output) {
  arguments_.map(*memory_);
  tasks.reserve(launch.workers);
  for (int rank = 0; rank < launch.workers; ++rank)
    tasks.push_back(
        {*this, rank, {make_core(*program_, *memory_, arguments_, rank, launch), code}});
}

std::string Job::describe(const Task& task) const {
  machine::Core& core = task.core();
  const u64 pc = core.state.pc;
  std::string text =
      fmt::format("{} {} at 0x{:x}", core.isa == Isa::spu ? "SPU" : "PPE thread", task.rank, pc);
  if (pc - core.code().base() < core.code().size())
    text += " (" + isa::disassemble(core.isa, core.code().word(pc)) + ")";
  const std::pair<const std::string, u64>* nearest = nullptr;
  for (const auto& symbol : program_->symbols) {
    if (symbol.second <= pc && (nearest == nullptr || symbol.second > nearest->second))
      nearest = &symbol;
  }
  if (nearest != nullptr && pc - program_->origin < 4 * program_->text_words &&
      isa::is_plain_symbol(nearest->first))
    text += " in " + nearest->first;
  return program_->lines[(pc - program_->origin) / 4].prefix(text);
}

std::string Job::explain(const machine::Core& core, const char* rule) const {
  const auto found = program_->guards.find((core.state.pc - program_->origin) / 4);
  if (found == program_->guards.end()) return rule;
  const object::Guard& guard = found->second;
  std::string text = guard.message;
  for (const auto& [mark, reg] :
       {std::pair{"{index}", guard.index_register}, {"{extent}", guard.extent_register}}) {
    const s64 number = core.isa == Isa::spu
                           ? static_cast<s32>(core.state[machine::slot::spu(reg)].words[0])
                           : static_cast<s64>(core.state[machine::slot::gpr(reg)]);
    if (const std::size_t at = text.find(mark); at != std::string::npos)
      text.replace(at, std::strlen(mark), std::to_string(number));
  }
  return text;
}

std::exception_ptr Job::run_slice(Task& task) const noexcept {
  try {
    try {
      task.executor.run_slice();
      serve(task.core(), output_);
    } catch (const machine::Trap& trap) {
      throw Fault(describe(task) + ": " + explain(task.core(), trap.what()), task.core().state.pc);
    }
  } catch (...) {
    return std::current_exception();
  }
  return nullptr;
}

Result Job::result(const Task& task) const {
  if (task.core().status == machine::Status::stopped)
    return read_result(*program_, task.core(), returns_float_);
  if (error) std::rethrow_exception(error);
  return {};
}

void Job::report_deadlock() const {
  std::string text = "deadlock";
  std::optional<u64> pc;
  for (const Task& task : tasks) {
    if (!task.stuck()) continue;
    text += fmt::format("\n  {} waits on {}", describe(task), task.core().awaited());
    pc = pc.value_or(task.core().state.pc);
  }
  throw Deadlock(text, pc.value_or(0));
}

}  // namespace synth::runtime

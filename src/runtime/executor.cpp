#include "runtime/executor.hpp"

#include <algorithm>
#include <utility>

#include "isa/table.hpp"
#include "machine/spu.hpp"
#include "support/float_mode.hpp"
#include "synth/isa/ppc.hpp"
#include "synth/isa/spu.hpp"

namespace synth::runtime {
namespace {

using machine::Status;

FloatMode::Rounding rounding_of(Isa isa) {
  return isa == Isa::spu ? FloatMode::Rounding::to_zero : FloatMode::Rounding::to_nearest;
}

}  // namespace

Code::Code(Isa isa, u64 base, std::vector<u32> text, bool use_jit)
    : isa(isa), base(base), words(std::move(text)), interpreter(isa, base, words) {
  if (use_jit) jit.emplace(isa, base, words);
}

void Executor::catch_up_with_text() {
  const machine::Storage& storage = core_->code();
  text_version_ = storage.text_version();
  const auto [begin, end] = storage.written_text();
  for (u64 address = std::max(begin & ~u64{3}, code_->base);
       address < std::min(end, code_->base + 4 * code_->words.size()); address += 4) {
    const u32 word = storage.word(address);
    const u64 index = (address - code_->base) / 4;
    if (code_->words[index] == word) continue;
    if (!owns_code_)
      code_ = std::make_shared<Code>(code_->isa, code_->base, code_->words, code_->jit.has_value());
    owns_code_ = true;
    code_->words[index] = word;
    code_->interpreter.replace(address, word);
    if (code_->jit) code_->jit->forget(address);
  }
}

void Executor::take_interrupt() { static_cast<machine::Spu&>(*core_).take_interrupt(); }

void Executor::begin_slice() {
  machine::Core& core = *core_;
  core.status = Status::running;
  constexpr int longest_seeded = 15;  // as a power of two
  core.state[machine::slot::budget] =
      core.random != nullptr ? u64{1} << (*core.random)() % longest_seeded : time_slice;
  if (core.isa == Isa::spu) static_cast<machine::Spu&>(core).begin_slice();
}

void Executor::run_slice(const std::function<void()>& drive) {
  const FloatMode float_mode(rounding_of(core_->isa));
  begin_slice();
  drive();
}

/// VMX code starts with `mtvscr`, and may go a long way before it takes a branch.
bool Executor::is_at_mode_switch() const {
  const isa::Encoding wanted = isa::row_at(Isa::ppc, vmx::mtvscr.index).encoding;
  const u64 index = (core_->state.pc - code_->base) / 4;
  return core_->isa == Isa::ppc && index < code_->words.size() &&
         (code_->words[index] & wanted.mask) == wanted.bits;
}

bool Executor::runs_cold() {
  constexpr int hot = 30'000, dispatch = 8;
  if (code_->heat.empty()) return false;
  machine::State& state = core_->state;
  std::atomic<int>& heat = code_->heat[(state.pc - code_->base) / 4];
  if (heat.load(std::memory_order_relaxed) >= hot) return false;
  const u64 before = state[machine::slot::budget];
  interpret_next_ = !code_->interpreter.run_block(*core_);
  const u64 spent = std::min<u64>(before - state[machine::slot::budget], 1000);
  heat.fetch_add(static_cast<int>(spent) + dispatch, std::memory_order_relaxed);
  return true;
}

void Executor::run_slice() {
  const FloatMode float_mode(rounding_of(core_->isa));
  machine::Core& core = *core_;
  machine::State& state = core.state;
  auto* const spu = core.isa == Isa::spu ? static_cast<machine::Spu*>(&core) : nullptr;
  begin_slice();
  while (core.status == Status::running && static_cast<s64>(state[machine::slot::budget]) > 0) {
    prepare();
    if (core.checker != nullptr) {
      // Only the interpreter reports loads and stores.
      if (spu != nullptr) core.checker->access(core, state.pc, state.pc, 4, false);
      code_->interpreter.run_block(core);
    } else if (code_->jit && !interpret_next_ && state.pc - code_->base < 4 * code_->words.size()) {
      if (!runs_cold()) interpret_next_ = code_->jit->run(core);
      if (spu != nullptr && spu->held_error)
        std::rethrow_exception(std::exchange(spu->held_error, {}));
    } else if (code_->jit && is_at_mode_switch()) {
      code_->interpreter.step(core);
      interpret_next_ = false;
    } else {
      // The interpreter goes on to the next taken branch, so that regions start only at targets.
      interpret_next_ = !code_->interpreter.run_block(core);
      if (!code_->jit && !interpret_next_) code_->interpreter.run_on(core);
    }
    settle_pc();
  }
}

}  // namespace synth::runtime

// Drives one core through an engine, a time slice at a time.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "interp/interpreter.hpp"
#include "jit/jit.hpp"
#include "machine/ppe.hpp"

namespace synth::runtime {

/// A text with its decoded and translated forms. Cores share it for as long as their own memory
/// holds the same words.
struct Code {
  Code(Isa isa, u64 base, std::vector<u32> text, bool use_jit);

  Isa isa;
  u64 base;
  std::vector<u32> words;
  interp::Interpreter interpreter;
  std::optional<jit::Jit> jit;
  /// By word: the instructions that have been interpreted from there, until translation is worth
  /// its time. If it is empty, everything is translated.
  std::vector<std::atomic<int>> heat;
};

class Executor {
 public:
  /// In instructions: a few tens of milliseconds at the interpreter's slowest.
  static constexpr u64 time_slice = 1 << 19;

  Executor(std::unique_ptr<machine::Core> core, std::shared_ptr<Code> code)
      : core_(std::move(core)), code_(std::move(code)) {}

  [[nodiscard]] machine::Core& core() const { return *core_; }

  /// Call after loading another program.
  void switch_to(std::shared_ptr<Code> code) { *this = {std::move(core_), std::move(code)}; }

  /// Runs until the core blocks, stops or has had its share of time. Lets a Trap through.
  void run_slice();

  /// The same for a caller that runs each instruction itself, with `prepare` and then `step`.
  void run_slice(const std::function<void()>& drive);
  /// May move the pc to an interrupt handler.
  void prepare() {
    if (storage_->text_version() != text_version_) catch_up_with_text();
    if (core_->isa == Isa::spu && core_->state[machine::slot::interrupts_enabled] != 0)
      take_interrupt();
  }
  /// Returns whether the instruction branched.
  bool step() {
    const bool branched = code_->interpreter.step(*core_);
    settle_pc();
    return branched;
  }
  void settle_pc() {
    if (core_->isa == Isa::spu) {
      core_->state.pc %= spu::local_store_size;
    } else if (core_->state.pc == machine::Ppe::return_address) {
      core_->status = machine::Status::stopped;
    }
  }

 private:
  void begin_slice();
  void catch_up_with_text();
  /// Interprets a block, unless its translation has come to pay.
  bool runs_cold();
  [[nodiscard]] bool is_at_mode_switch() const;
  void take_interrupt();

  std::unique_ptr<machine::Core> core_;
  const machine::Storage* storage_ = &core_->code();
  std::shared_ptr<Code> code_;
  bool owns_code_ = false;
  u64 text_version_ = 0;
  bool interpret_next_ = false;
};

}  // namespace synth::runtime

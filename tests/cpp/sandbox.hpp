// One core on one engine, with its registers and memory open to the test.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "machine/ppe.hpp"
#include "machine/spu.hpp"
#include "runtime/executor.hpp"
#include "synth/runtime/processor.hpp"

namespace synth::testing {

namespace slot = machine::slot;

class Sandbox {
 public:
  static constexpr u64 ppe_text = 0x10000, low_size = 0x8000;
  /// Not a whole number of lines or of quadwords, so that the padding is in reach.
  static constexpr u64 array_size = 4096 + 40;

  Sandbox(Isa isa, Engine engine, const std::vector<u32>& words)
      : memory_(ppe_text, low_size, isa == Isa::ppc ? 4 * words.size() : 0) {
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      arrays[i].resize(array_size);
      memory_.map("array", arrays[i].data(), array_size, 1U << i, machine::Memory::Use::writable);
    }
    std::unique_ptr<machine::Core> made;
    if (isa == Isa::ppc) {
      made = std::make_unique<machine::Ppe>(memory_);
    } else {
      auto spu = std::make_unique<machine::Spu>(memory_);
      spu->reset_program(4 * words.size());
      made = std::move(spu);
    }
    made->state.pc = made->code().base();
    made->code().load(made->state.pc, words);
    auto code = std::make_shared<runtime::Code>(isa, made->state.pc, words, engine == Engine::jit);
    executor_ = std::make_unique<runtime::Executor>(std::move(made), std::move(code));
  }

  /// The guest address of the array whose elements have 2^log_size bytes.
  static constexpr u64 array_address(u64 log_size) {
    return (log_size + 1) << machine::Memory::region_shift;
  }

  [[nodiscard]] machine::Core& core() const { return executor_->core(); }
  [[nodiscard]] machine::State& state() const { return core().state; }
  void run_slice() { executor_->run_slice(); }

  std::array<std::vector<std::byte>, 4> arrays;

 private:
  machine::Memory memory_;
  std::unique_ptr<runtime::Executor> executor_;
};

}  // namespace synth::testing

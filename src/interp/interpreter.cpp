#include "interp/interpreter.hpp"

#include <fmt/core.h>

#include "interp/value_machine.hpp"
#include "machine/ppe.hpp"
#include "machine/spu.hpp"
#include "semantics/instructions.hpp"

namespace synth::interp {
namespace {

using machine::Core;

template <class Processor>
struct Handlers {
  using Entry = Decoded::Handler;

  template <auto Function, isa::Effects Form>
  [[gnu::flatten]] static u32 entry(Core& core, const Decoded* instruction) {
    Flow flow = Flow::next;
    {
      ValueMachine<Processor> m(static_cast<Processor&>(core), *instruction, Form);
      semantics::invoke<Function>(m, instruction->operands);
      flow = m.flow();
    }
    if (flow != Flow::next) return instruction->address + static_cast<u32>(flow);
    return instruction->then(core, instruction + 1);
  }
};

constexpr auto ppc_handlers =
    semantics::entries<Isa::ppc, Handlers<machine::Ppe>, ValueMachine<machine::Ppe>>();
constexpr auto spu_handlers =
    semantics::entries<Isa::spu, Handlers<machine::Spu>, ValueMachine<machine::Spu>>();

u32 illegal(Core& core, const Decoded* instruction) {
  core.state.pc = instruction->address;
  throw machine::Trap("illegal instruction", machine::Trap::Cause::instruction);
}

u32 end_block(Core& core, const Decoded* instruction) {
  core.state.pc = instruction->address;
  return instruction->address + static_cast<u32>(Flow::branched);
}

Decoded decode(Isa isa, u64 address, u32 word) {
  Decoded decoded{illegal, end_block, {}, static_cast<u32>(address)};
  if (const isa::Row* row = isa::decode(isa, word)) {
    decoded.handler = isa == Isa::ppc ? ppc_handlers[row->index()] : spu_handlers[row->index()];
    decoded.operands = row->extract(word);
  }
  return decoded;
}

[[gnu::always_inline]] inline bool run_from(Core& core, const Decoded* first) {
  const u32 last = first->handler(core, first);
  core.state[machine::slot::budget] -= (last - first->address) / 4 + 1;
  return static_cast<Flow>(last % 4) == Flow::branched;
}

bool run_alone(Core& core, const Decoded& instruction) {
  std::array block{instruction, Decoded{end_block, end_block, {}, instruction.address + 4}};
  block[0].then = end_block;
  --core.state[machine::slot::budget];
  return block[0].handler(core, block.data()) ==
         instruction.address + static_cast<u32>(Flow::branched);
}

}  // namespace

Interpreter::Interpreter(Isa isa, u64 base, std::span<const u32> words) : isa_(isa), base_(base) {
  decoded_.reserve(words.size() + 1);
  for (const u32 word : words) decoded_.push_back(decode(isa, base + 4 * decoded_.size(), word));
  decoded_.push_back({end_block, end_block, {}, static_cast<u32>(base + words.size_bytes())});
  for (std::size_t index = 1; index < words.size(); ++index) link(index);
}

/// Blocks are cut short, so that the stack is safe even if the compiler makes no tail calls.
void Interpreter::link(std::size_t index) {
  constexpr std::size_t longest_block = 256;
  if (index % longest_block != 0) decoded_[index - 1].then = decoded_[index].handler;
}

void Interpreter::replace(u64 address, u32 word) {
  const std::size_t index = (address - base_) / 4;
  decoded_[index] = decode(isa_, address, word);
  link(index);
  link(index + 1);
}

bool Interpreter::run_block(Core& core) const {
  const u64 pc = core.state.pc;
  if (const u64 index = (pc - base_) / 4; index < decoded_.size() - 1) {
    return run_from(core, &decoded_[index]);
  }
  step(core);
  return core.status == machine::Status::running;
}

bool Interpreter::step(Core& core) const {
  const u64 pc = core.state.pc;
  if (const u64 index = (pc - base_) / 4; index < decoded_.size() - 1)
    return run_alone(core, decoded_[index]);
  // Nothing watches the memory outside the text, so code there is decoded each time it runs.
  const machine::Storage& code = core.code();
  if (!code.contains(pc)) {
    throw machine::Trap(fmt::format("there is no code at address 0x{:x}", pc));
  }
  return run_word(core, code.word(pc));
}

bool Interpreter::run_word(Core& core, u32 word) {
  return run_alone(core, decode(core.isa, core.state.pc, word));
}

void Interpreter::run_on(Core& core) const {
  const machine::State& state = core.state;
  const bool is_spu = isa_ == Isa::spu;
  const auto may_go_on = [&] {
    return static_cast<s64>(state[machine::slot::budget]) > 0 &&
           !(is_spu && state[machine::slot::interrupts_enabled] != 0);
  };
  for (u64 pc = state.pc; may_go_on() && (pc - base_) / 4 < decoded_.size() - 1; pc = state.pc) {
    // The host can guess that a block repeats, and need not wait for its address.
    const Decoded* const first = &decoded_[(pc - base_) / 4];
    do {
      if (!run_from(core, first)) return;
    } while (state.pc == pc && may_go_on());
  }
}

}  // namespace synth::interp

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
  [[gnu::flatten]] static Flow entry(Core& core, const Decoded& instruction) {
    ValueMachine<Processor> m(static_cast<Processor&>(core), instruction, Form);
    semantics::invoke<Function>(m, instruction.operands);
    return m.flow();
  }
};

constexpr auto ppc_handlers =
    semantics::entries<Isa::ppc, Handlers<machine::Ppe>, ValueMachine<machine::Ppe>>();
constexpr auto spu_handlers =
    semantics::entries<Isa::spu, Handlers<machine::Spu>, ValueMachine<machine::Spu>>();

Flow illegal(Core& /*core*/, const Decoded& /*instruction*/) {
  throw machine::Trap("illegal instruction", machine::Trap::Cause::instruction);
}

Flow end_of_text(Core& core, const Decoded& instruction) {
  core.state.pc = instruction.address;
  return Flow::branched;
}

Decoded decode(Isa isa, u64 address, u32 word) {
  Decoded decoded{illegal, {}, static_cast<u32>(address)};
  if (const isa::Row* row = isa::decode(isa, word)) {
    decoded.handler = isa == Isa::ppc ? ppc_handlers[row->index()] : spu_handlers[row->index()];
    decoded.operands = row->extract(word);
  }
  return decoded;
}

[[gnu::always_inline]] inline bool run_from(Core& core, const Decoded* first) {
  const Decoded* next = first;
  Flow flow = Flow::next;
  try {
    while ((flow = next->handler(core, *next)) == Flow::next) ++next;
  } catch (const machine::Trap&) {
    core.state.pc = next->address;
    throw;
  }
  core.state[machine::slot::budget] -= next - first + 1;
  return flow == Flow::branched;
}

}  // namespace

Interpreter::Interpreter(Isa isa, u64 base, std::span<const u32> words) : isa_(isa), base_(base) {
  decoded_.reserve(words.size() + 1);
  for (const u32 word : words) decoded_.push_back(decode(isa, base + 4 * decoded_.size(), word));
  decoded_.push_back({end_of_text, {}, static_cast<u32>(base + words.size_bytes())});
}

void Interpreter::replace(u64 address, u32 word) {
  decoded_[(address - base_) / 4] = decode(isa_, address, word);
}

bool Interpreter::run_block(Core& core) const {
  const u64 pc = core.state.pc;
  if (const u64 index = (pc - base_) / 4; index < decoded_.size() - 1) {
    return run_from(core, &decoded_[index]);
  }
  // Nothing watches the memory outside the text, so code there is decoded each time it runs.
  const machine::Storage& code = core.code();
  if (pc - code.base() >= code.size()) {
    throw machine::Trap(fmt::format("there is no code at address 0x{:x}", pc));
  }
  const std::array step{decode(isa_, pc, code.word(pc)),
                        Decoded{end_of_text, {}, static_cast<u32>(pc + 4)}};
  return run_from(core, step.data());
}

void Interpreter::run_on(Core& core) const {
  const machine::State& state = core.state;
  const bool is_spu = isa_ == Isa::spu;
  const u64 base = base_;
  const std::span text(decoded_.data(), decoded_.size() - 1);
  while (static_cast<s64>(state[machine::slot::budget]) > 0 && (state.pc - base) / 4 < text.size() &&
         !(is_spu && state[machine::slot::interrupts_enabled] != 0) &&
         run_from(core, &text[(state.pc - base) / 4])) {
  }
}

}  // namespace synth::interp

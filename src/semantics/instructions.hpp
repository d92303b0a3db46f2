// What each instruction does, written once for both engines.
//
// An instruction is a function of a machine `m` and its operands in assembler order. The
// interpreter's machine computes on plain values, and the JIT's records IR. Both offer:
//
//   Int, Vec                     a 64-bit and a 128-bit value, for the operations in primitives.hpp
//   get(slot), set(slot, value)
//   pc(), is(effect), non_java()                           plain values in both
//   load(T{}, address), store(T{}, address, value)         main storage; T is an integer or V128
//   load_local(address), store_local(address, value)
//   branch(taken, target), trap_if(flag, message)
//   repair(value, mask, exact)   `value`, or `exact()` in the rare case that any lane is masked
//   call(helper, variant, a, b, c)
//   ppe_arithmetic, ppe_compare, spu_single, spu_double    floats, with their status flags
//   use_channel(use, channel, value, then)                 calls then(result) unless the SPU blocks
//   rarely(flag, rare, usual)    runs one of the two; the JIT hands the rare case over
//   interpret(action)            runs `action(core)`; the JIT hands the instruction over
//
// An instruction does all that can fault before its first `set`, so that it can be run again.
#pragma once

#include <utility>

#include "isa/table.hpp"
#include "semantics/ppc_control.hpp"
#include "semantics/ppc_floating.hpp"
#include "semantics/ppc_system.hpp"
#include "semantics/spu_channels.hpp"
#include "semantics/spu_floating.hpp"
#include "semantics/vmx_floating.hpp"
#include "semantics/vmx_movement.hpp"
#include "semantics/vmx_sums.hpp"

namespace synth::semantics {

/// Calls an instruction's function with as many operands as it takes.
template <auto Function, class M>
void invoke(M& m, const std::array<s32, isa::max_operands>& operands) {
  [&]<class... Operands>(void (*)(M&, Operands...)) {
    [&]<std::size_t... I>(std::index_sequence<I...>) { Function(m, operands[I]...); }
    (std::index_sequence_for<Operands...>{});
  }(Function);
}

/// The effects that tell apart the rows that share a function.
inline constexpr isa::Effects form_effects = isa::effect::records | isa::effect::overflows |
                                             isa::effect::links | isa::effect::enables_interrupts |
                                             isa::effect::disables_interrupts;

/// For each row of a table, Engine::entry<function, form>; null for an extended mnemonic.
template <Isa Set, class Engine, class M>
constexpr auto entries() {
  using namespace isa::effect;
#define SYNTH_ENTRY(name, function, encoding, fields, effects, unit) \
  Engine::template entry<family::function<M>, (effects)&form_effects>,
  if constexpr (Set == Isa::ppc) {
    namespace family = ppc;
    return std::to_array<typename Engine::Entry>({
#define SYNTH_ROW SYNTH_ENTRY
#define SYNTH_ALIAS(...) nullptr,
#include "synth/isa/tables/ppc.def"
#define SYNTH_ROW SYNTH_ENTRY
#define SYNTH_ALIAS(...) nullptr,
#include "synth/isa/tables/vmx.def"
    });
  } else {
    namespace family = spu;
    return std::to_array<typename Engine::Entry>({
#define SYNTH_ROW SYNTH_ENTRY
#define SYNTH_ALIAS(...) nullptr,
#include "synth/isa/tables/spu.def"
    });
  }
#undef SYNTH_ENTRY
}

}  // namespace synth::semantics

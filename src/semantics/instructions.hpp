// What each instruction does, written once for both engines.
//
// An instruction is a function of a machine `m` and its operands in assembler order. The
// interpreter's machine computes on plain values, and the JIT's records IR. Both offer:
//
//   Int, Vec                     a 64-bit and a 128-bit value, for the operations in primitives.hpp
//   get(slot), set(slot, value)
//   pc(), records(), overflows(), links(), non_java()      plain values in both
//   load(T{}, address), store(T{}, address, value)         main storage; T is an integer or V128
//   load_local(address), store_local(address, value)
//   branch(taken, target)
//   repair(value, mask, exact)   `value`, or `exact()` in the rare case that any lane is masked
//   call(helper, variant, a, b, c)
//   ppe_arithmetic, ppe_compare, spu_single                floats, with their status flags
//   interpret(action)            runs `action(core)`; the JIT hands the instruction over
//
// An instruction does all that can fault before its first `set`, so that it can be run again.
#pragma once

#include <utility>

#include "isa/table.hpp"
#include "semantics/ppc_control.hpp"
#include "semantics/ppc_floating.hpp"
#include "semantics/spu_control.hpp"
#include "semantics/spu_floating.hpp"
#include "semantics/vmx_floating.hpp"
#include "semantics/vmx_movement.hpp"

namespace synth::semantics {

/// Calls an instruction's function with as many operands as it takes.
template <auto Function, class M>
void invoke(M& m, const std::array<s32, isa::max_operands>& operands) {
  [&]<class... Operands>(void (*)(M&, Operands...)) {
    [&]<std::size_t... I>(std::index_sequence<I...>) { Function(m, operands[I]...); }
    (std::index_sequence_for<Operands...>{});
  }(Function);
}

// For each table row in order, Engine::entry<function, effects>; null for an extended mnemonic.

template <class Engine, class M>
constexpr auto ppc_entries() {
  using namespace isa::effect;
  return std::to_array<typename Engine::Entry>({
#define SYNTH_ENTRY(name, function, encoding, fields, effects, unit) \
  Engine::template entry<ppc::function<M>, (effects) & (records | overflows | links)>,
#define SYNTH_ROW SYNTH_ENTRY
#define SYNTH_ALIAS(...) nullptr,
#include "synth/isa/tables/ppc.def"
#define SYNTH_ROW SYNTH_ENTRY
#define SYNTH_ALIAS(...) nullptr,
#include "synth/isa/tables/vmx.def"
#undef SYNTH_ENTRY
  });
}

template <class Engine, class M>
constexpr auto spu_entries() {
  return std::to_array<typename Engine::Entry>({
#define SYNTH_ROW(name, function, ...) Engine::template entry<spu::function<M>, 0>,
#define SYNTH_ALIAS(...) nullptr,
#include "synth/isa/tables/spu.def"
  });
}

}  // namespace synth::semantics

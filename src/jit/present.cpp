#include "jit/present.hpp"

#include <cstring>

namespace synth::jit {

std::optional<V128> Present::value(Ref ref) {
  if (ref == none) return V128{};
  if (const auto known = known_.find(ref); known != known_.end()) return known->second;
  return known_[ref] = evaluate(ref);
}

std::optional<V128> Present::evaluate(Ref ref) {
  const Instr& instr = f_[ref];
  if (instr.form == Form::constant) return instr.constant;
  if (instr.form == Form::read_fpscr) return state_.fpscr;
  if (instr.form == Form::get) {
    return instr.vector ? state_.vecs[instr.number - machine::int_slots]
                        : V128::from(std::array<u64, 2>{state_.ints[instr.number], 0});
  }
  if (instr.form != Form::primitive && instr.form != Form::table_load) return std::nullopt;
  const auto x = value(instr.args[0]);
  const auto y = value(instr.args[1]);
  const auto z = value(instr.args[2]);
  if (!x || !y || !z) return std::nullopt;
  if (instr.form == Form::table_load) {
    V128 entry;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is the address of a window
    std::memcpy(&entry.words, reinterpret_cast<const void*>(x->lanes<u64>()[0] + instr.number),
                instr.vector ? 16 : 8);
    return entry;
  }
  return jit::evaluate(f_, instr, {*x, *y, *z});
}

}  // namespace synth::jit

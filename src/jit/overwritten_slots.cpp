// Guest code passes its temporaries through a few registers, and the host has one store a cycle.
#include <algorithm>
#include <utility>

#include "jit/ir.hpp"

namespace synth::jit {
namespace {

/// In instructions. A value that waits longer for an exit would crowd the host's registers.
constexpr std::size_t longest_wait = 40;

/// Whether it may look at any slot. The helpers of a repair take only their operands.
bool sees_slots(const Function& f, const Instr& instr) {
  const auto leaves = [&](Ref ref) { return f[ref].form == Form::exit_if; };
  return instr.form == Form::call ||
         (instr.form == Form::detour && std::ranges::any_of(f.cold[instr.number], leaves));
}

void sink_in(Function& f, std::vector<Ref>& code) {
  std::map<Slot, std::size_t> unread;  // where each was last stored
  std::vector<std::size_t> exits;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const Instr& instr = f[code[at]];
    if (sees_slots(f, instr)) unread.clear();
    if (instr.form == Form::get) unread.erase(instr.number);
    if (instr.form == Form::exit_if) exits.push_back(at);
    if (instr.form != Form::set) continue;
    const auto [last, is_first] = unread.try_emplace(instr.number, at);
    const std::size_t before = std::exchange(last->second, at);
    if (is_first || (!exits.empty() && exits.back() > before + longest_wait)) continue;
    for (auto exit = std::ranges::upper_bound(exits, before); exit != exits.end(); ++exit) {
      std::vector<Write>& writes = f.exits[f[code[*exit]].number].writes;
      // One that the exit has already is newer.
      writes.insert(writes.begin(), {instr.number, f[code[before]].args[0]});
    }
    code[before] = none;
  }
  std::erase(code, none);
}

}  // namespace

void sink_overwritten_slots(Function& function) {
  for (Block& block : function.blocks) sink_in(function, block.code);
}

}  // namespace synth::jit

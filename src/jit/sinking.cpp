// In a loop, flags and counters are mostly needed only by the ways out. Each of those gets its own
// copy of what computes them.
#include <algorithm>
#include <unordered_map>

#include "jit/ir.hpp"

namespace synth::jit {
namespace {

class Sinker {
 public:
  explicit Sinker(Function& function)
      : f_(function), stays_(function.instrs.size(), true), depths_(function.instrs.size()) {}

  void run() {
    find_candidates();
    for (Block& block : f_.blocks) {
      if (block.condition) keep({block.condition->a, block.condition->b});
      for (const Edge* edge : {&block.taken, &block.next}) {
        for (const Ref arg : edge->args) keep({arg});
      }
      for (const Ref ref : block.code) {
        const Instr& instr = f_[ref];
        if (instr.form == Form::detour)
          keep({f_.detours[instr.number].a, f_.detours[instr.number].b});
        if (stays_[ref]) keep({instr.args[0], instr.args[1], instr.args[2]});
      }
    }
    for (Block& block : f_.blocks) {
      std::erase_if(block.code, [&](Ref ref) { return !stays_[ref]; });
      for (const Ref ref : block.code) supply_below(ref);
      supply(block.taken);
      supply(block.next);
    }
  }

 private:
  using Copies = std::unordered_map<Ref, Ref>;

  /// Copies of long computations would make the code grow with the square of its length.
  static constexpr int most_depth = 4;

  void find_candidates() {
    for (const Block& block : f_.blocks) {
      for (const Ref ref : block.code) {
        const Instr& instr = f_[ref];
        if (block.loop == -1 || instr.form != Form::primitive || instr.rounds()) continue;
        int depth = 1;
        for (const Ref arg : instr.args)
          depth = std::max(depth, arg != none ? depths_[arg] + 1 : 0);
        stays_[ref] = depth > most_depth;
        depths_[ref] = stays_[ref] ? 0 : depth;
      }
    }
  }

  void keep(std::initializer_list<Ref> refs) {
    for (const Ref ref : refs) {
      if (ref == none || stays_[ref]) continue;
      stays_[ref] = true;
      keep({f_[ref].args[0], f_[ref].args[1], f_[ref].args[2]});
    }
  }

  /// The value, or a copy of it at the end of `list`.
  Ref available(Ref ref, std::vector<Ref>& list, Copies& copies) {
    if (ref == none || ref >= std::ssize(stays_) || stays_[ref]) return ref;
    if (const auto made = copies.find(ref); made != copies.end()) return made->second;
    Instr copy = f_[ref];
    for (Ref& arg : copy.args) arg = available(arg, list, copies);
    f_.instrs.push_back(copy);
    return copies[ref] = list.emplace_back(static_cast<Ref>(f_.instrs.size()) - 1);
  }

  void supply(Edge& edge) {
    Copies copies;
    edge.pc = available(edge.pc, edge.code, copies);
    for (Write& write : edge.writes) write.value = available(write.value, edge.code, copies);
  }

  void supply_below(Ref owner) {
    const int number = f_[owner].number;
    if (f_[owner].form == Form::exit_if) return supply(f_.exits[number]);
    if (!f_[owner].has_cold_list()) return;
    Copies copies;
    std::vector<Ref> list;
    for (const Ref ref : f_.cold[number]) {
      for (std::size_t i = 0; i < 3; ++i) {
        const Ref arg = available(f_[ref].args[i], list, copies);
        f_.instrs[ref].args[i] = arg;
      }
      supply_below(list.emplace_back(ref));
    }
    f_.cold[number] = std::move(list);
  }

  Function& f_;
  std::vector<bool> stays_;
  std::vector<int> depths_;
};

}  // namespace

void sink_cold_code(Function& function) { Sinker(function).run(); }

}  // namespace synth::jit

// Marks what stores, calls, exits and branches depend on, and drops the rest. A loop-carried value
// that only feeds itself goes too.
#include <algorithm>

#include "jit/ir.hpp"

namespace synth::jit {
namespace {

class Marker {
 public:
  explicit Marker(Function& function)
      : function_(function), live_(function.instrs.size()), incoming_(function.blocks.size()) {
    for (Block& block : function.blocks) {
      for (Edge* edge : {&block.taken, &block.next}) {
        if (edge->block >= 0) incoming_[edge->block].push_back(edge);
        mark(*edge);
      }
      if (block.condition) mark({block.condition->a, block.condition->b});
      mark_effects(block.code);
    }
    while (!pending_.empty()) {
      const Instr& instr = function[pending_.back()];
      pending_.pop_back();
      mark({instr.args[0], instr.args[1], instr.args[2]});
      if (instr.form == Form::detour)
        mark({function.detours[instr.number].a, function.detours[instr.number].b});
      if (instr.form == Form::exit_if) mark(function.exits[instr.number]);
      if (instr.form != Form::parameter) continue;
      for (const Edge* edge : incoming_[instr.block]) mark({edge->args[instr.number]});
    }
  }

  void sweep() {
    const auto dead = [&](Ref ref) { return !live_[ref]; };
    for (auto& list : function_.cold) std::erase_if(list, dead);
    for (std::size_t b = 0; b < function_.blocks.size(); ++b) {
      Block& block = function_.blocks[b];
      std::erase_if(block.code, dead);
      std::erase_if(block.parameters, dead);
      for (Edge* edge : incoming_[b]) {
        for (std::size_t i = 0; i < block.parameters.size(); ++i) {
          edge->args[i] = edge->args[function_[block.parameters[i]].number];
        }
        edge->args.resize(block.parameters.size());
      }
      int position = 0;
      for (const Ref ref : block.parameters) function_.instrs[ref].number = position++;
    }
  }

 private:
  void mark(std::initializer_list<Ref> refs) {
    for (const Ref ref : refs) {
      if (ref == none || live_[ref]) continue;
      live_[ref] = true;
      pending_.push_back(ref);
    }
  }

  void mark(const Edge& edge) {
    mark({edge.pc});
    for (const Write& write : edge.writes) mark({write.value});
  }

  /// The host's flag for that stands in for the guest's, whether or not the result is used.
  [[nodiscard]] bool may_be_inexact(const Instr& instr) const {
    const bool is_arithmetic =
        instr.form == Form::primitive && prim::is_float(instr.lane) && instr.op <= Op::fma;
    return !function_.hides_float_flags &&
           (is_arithmetic || instr.is(Op::to_float) || instr.is(Op::from_integer));
  }

  bool mark_effects(const std::vector<Ref>& list) {
    bool any = false;
    for (const Ref ref : list) {
      const Instr& instr = function_[ref];
      if (!instr.has_result() || instr.form == Form::call || may_be_inexact(instr) ||
          (instr.has_cold_list() && mark_effects(function_.cold[instr.number]))) {
        mark({ref});
        any = true;
      }
    }
    return any;
  }

  Function& function_;
  std::vector<bool> live_;
  std::vector<std::vector<Edge*>> incoming_;
  std::vector<Ref> pending_;
};

}  // namespace

void remove_dead_code(Function& function) { Marker(function).sweep(); }

}  // namespace synth::jit

#include "jit/registers.hpp"

namespace synth::jit {
namespace {

constexpr float rarely = 0.01F;

class Describer {
 public:
  explicit Describer(const Function& function) : f_(function) {
    for (const Instr& instr : f_.instrs) problem.add_variable({instr.vector ? 1 : 0});
    for (const Block& block : f_.blocks) {
      const int index = problem.begin_block(block.weight);
      for (const Ref parameter : block.parameters) problem.define(parameter);
      describe(block.code, 1);
      problem.next_step();
      if (block.condition) {
        use(block.condition->a, 1);
        use(block.condition->b, 1);
      }
      for (const Edge* edge : {&block.taken, &block.next}) {
        describe(*edge);
        if (edge->block >= 0) problem.add_edge(index, edge->block);
      }
    }
  }

  regalloc::Problem problem;

 private:
  bool is_variable(Ref ref) {
    return ref != none && f_[ref].form != Form::constant && !f_[ref].folded;
  }
  void use(Ref ref, float share) {
    if (is_variable(ref)) problem.use(ref, share);
    if (ref == none || !f_[ref].folded) return;
    for (const Ref arg : f_[ref].args) use(arg, share);
  }

  void describe(const Edge& edge) {
    describe(edge.code, rarely);
    if (!edge.code.empty()) problem.next_step();
    use(edge.pc, 1);
    for (const Write& write : edge.writes) use(write.value, rarely);
    for (std::size_t i = 0; i < edge.args.size(); ++i) {
      use(edge.args[i], rarely);
      if (is_variable(edge.args[i]))
        problem.prefer_same(edge.args[i], f_.blocks[edge.block].parameters[i]);
    }
  }

  /// A cold list is described in line, which keeps clear of it all that lives across.
  void describe(const std::vector<Ref>& list, float share) {
    for (const Ref ref : list) {
      const Instr& instr = f_[ref];
      problem.next_step();
      if (instr.form == Form::detour) {
        for (const Ref side : {f_.detours.at(instr.number).a, f_.detours.at(instr.number).b})
          use(side, share);
      }
      if (instr.has_cold_list()) {
        use(instr.args[1], share);
        describe(f_.cold[instr.number], share * rarely);
        problem.next_step();
        use(instr.args[0], share);
        use(instr.args[2], share * rarely);
      } else {
        for (const Ref arg : instr.args) use(arg, share);
      }
      if (instr.form == Form::exit_if) describe(f_.exits[instr.number]);
      if (instr.has_result()) problem.define(ref, share);
      if ((instr.has_cold_list() || instr.form == Form::copy) && is_variable(instr.args[0])) {
        problem.prefer_same(ref, instr.args[0]);
      }
    }
  }

  const Function& f_;
};

}  // namespace

regalloc::Solution allocate_registers(const Function& function,
                                      std::span<const std::vector<int>> banks) {
  return Describer(function).problem.solve(banks);
}

}  // namespace synth::jit

#include <algorithm>
#include <set>

#include "jit/x86/passes.hpp"
#include "jit/x86/uses.hpp"

namespace synth::jit::x86 {
namespace {

bool is_test(const Instr& instr) {
  return prim::is_comparison(instr.op) && !instr.vector &&
         (instr.form == Form::primitive || instr.form == Form::exit_if);
}

bool is_access(const Instr& instr) {
  return instr.form == Form::load || instr.form == Form::store || instr.form == Form::broadcast;
}

class Folder {
 public:
  explicit Folder(Function& function)
      : f_(function), is_private_(find_private_values(function)), folds_(function.instrs.size()) {}

  void run() {
    for_each_list(f_, [&](std::vector<Ref>& list) { broadcast_loads(list); });
    SlotSet changed = f_.changed_by_helpers;
    std::vector<bool> is_needed(f_.instrs.size());
    for_each_user(f_, [&](const Instr& user, const auto* /*list*/) {
      if (user.form == Form::set) changed.set(user.number);
      for (std::size_t i = 0; i < user.args.size(); ++i) {
        if (user.args[i] != none) (accepts(user, i) ? folds_ : is_needed)[user.args[i]] = true;
      }
    });
    for (std::size_t ref = 0; ref < f_.instrs.size(); ++ref) {
      Instr& instr = f_.instrs[ref];
      const bool is_steady = instr.form == Form::get && !changed[instr.number];
      instr.folded = is_steady ? is_private_[ref] : folds_[ref] && !is_needed[ref];
      instr.is_steady = is_steady;
    }
    // A comparison with one user need not leave the mask register.
    for_each_user(f_, [&](const Instr& instr, const auto* /*list*/) {
      const bool takes_mask =
          instr.is(Op::sign_bits) ? instr.folded : instr.is(Op::select) && instr.vector;
      if (takes_mask && f_.vector_size == 64 && is_private_[instr.args[0]] &&
          is_mask(f_[instr.args[0]]))
        f_.instrs[instr.args[0]].folded = true;
    });
    for_each_list(f_, [&](std::vector<Ref>& list) {
      fold_extended_loads(list);
      std::erase_if(list, [&](Ref ref) { return f_[ref].folded; });
    });
  }

 private:
  void broadcast_loads(std::vector<Ref>& list) {
    for (std::size_t i = 1; i < list.size(); ++i) {
      Instr& splat = f_.instrs[list[i]];
      const Instr& load = f_[list[i - 1]];
      if (!splat.is(Op::splat) || splat.args[0] != list[i - 1] || load.form != Form::load ||
          !is_private_[list[i - 1]] || prim::size_of(load.lane) != prim::size_of(splat.lane))
        continue;
      splat.form = Form::broadcast;
      splat.args = load.args;
      splat.number = load.number;
      list[i - 1] = none;
    }
    std::erase(list, none);
  }

  /// An extension from memory spares the host a shuffle.
  void fold_extended_loads(const std::vector<Ref>& list) {
    std::set<Ref> loads;  // since the last store
    for (const Ref ref : list) {
      const Instr& instr = f_[ref];
      if (instr.form == Form::load && is_private_[ref]) loads.insert(ref);
      if (!instr.has_result() && instr.form != Form::prefetch) loads.clear();
      if (instr.form != Form::resize || !loads.contains(instr.args[0])) continue;
      Instr& load = f_.instrs[instr.args[0]];
      load.folded = load.size < instr.size &&
                    load.size * instr.number == instr.size * prim::size_of(instr.lane);
    }
  }

  [[nodiscard]] bool is_zero(Ref ref) const {
    return f_[ref].form == Form::constant && f_[ref].constant.is_zero();
  }

  [[nodiscard]] bool accepts(const Instr& user, std::size_t i) const {
    const Instr& value = f_[user.args[i]];
    if (is_test(value)) {
      return user.form == Form::set ? holds_flag(user.number)
                                    : user.is(Op::select) && !user.vector && i == 0;
    }
    if (value.is(Op::sign_bits))
      return is_test(user) && user.op <= Op::ne && i == 0 && is_zero(user.args[1]);
    if (value.is(Op::extract) && is_zero(value.args[1]) && prim::size_of(value.lane) >= 4) {
      if (is_test(user)) return user.lane == Lane::f64 && prim::size_of(value.lane) == 8;
      return user.form == Form::store && i == 2 &&
             prim::size_of(user.lane) == prim::size_of(value.lane);
    }
    if (value.is(Op::shl) && !value.vector && f_[value.args[1]].form == Form::constant)
      return is_access(user) && i == 1 && f_[value.args[1]].scalar() <= 3;
    if (value.form != Form::table_load || value.vector) return false;
    const bool is_binary = user.is(Op::add) || user.is(Op::sub) || user.is(Op::xor_);
    return (is_binary || is_test(user)) && i == 1 && user.args[0] != user.args[1];
  }

  Function& f_;
  std::vector<bool> is_private_;
  std::vector<bool> folds_;
};

}  // namespace

void fold_operands(Function& function) { Folder(function).run(); }

}  // namespace synth::jit::x86

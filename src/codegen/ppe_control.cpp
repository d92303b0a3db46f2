// The PPE's branches and loops, and the mode that its vector floats need.
#include <algorithm>

#include "codegen/ppe_selector.hpp"
#include "codegen/update_forms.hpp"

namespace synth::codegen {
namespace {

// Values of a conditional branch's BO field, and a condition field's bits.
constexpr int if_clear = 4, if_set = 12, if_counter_left = 16;
constexpr int less_bit = 0, greater_bit = 1, equal_bit = 2;
constexpr int no_lane_equal_bit = 4 * 6 + 2;
/// A trap's TO field: unsigned greater, or equal.
constexpr int if_not_below = 5;

bool needs_counter(const kernel::Tree& tree, kernel::BlockId block) {
  bool found = false;
  tree.walk(block, [&](const kernel::Statement& s) {
    found |= std::holds_alternative<kernel::Repeat>(s.what) ||
             std::holds_alternative<kernel::Call>(s.what);
  });
  return found;
}

}  // namespace

std::unique_ptr<Selector> make_ppe_selector(const kernel::Tree& tree) {
  return std::make_unique<PpeSelector>(tree);
}

Instruction PpeSelector::move(Reg to, Reg from) {
  if (to.kind == isa::Kind::gpr) return ppc::mr(to, from);
  return to.kind == isa::Kind::fpr ? ppc::fmr(to, from) : vmx::vmr(to, from);
}

void PpeSelector::check(const kernel::Check& check) {
  const Reg index = reg(check.index);
  emit(ppc::td(if_not_below, index, reg(check.extent))).guard = check.message;
}

void PpeSelector::communicate(const kernel::Statement& statement) {
  const auto order = std::get<kernel::Order>(statement.what);
  emit(order == kernel::Order::pause    ? ppc::db16cyc()
       : order == kernel::Order::memory ? ppc::lwsync()
                                        : ppc::sync());
}

void PpeSelector::leave_subroutine(Reg return_address) {
  emit(ppc::mtlr(return_address));
  emit(ppc::blr());
}

int PpeSelector::condition_field() const {
  for (const int field : {0, 7, 6, 5, 1}) {
    if (!raw.names(isa::Kind::cr, field)) return field;
  }
  fail("raw instructions use all of cr0, cr1, cr5, cr6 and cr7; generated code needs one");
}

int PpeSelector::compare(const Value& comparison) {
  auto [a, b, unused] = comparison.args;
  const int field = condition_field();
  const bool swapped = tree[a].op == Op::constant;
  if (swapped) std::swap(a, b);
  const DType dtype = tree[a].type.dtype;
  const Reg x = reg(a);
  if (is_float(dtype)) {
    emit(ppc::fcmpu(field, x, reg(b)));
  } else if (is_signed(dtype)) {
    const auto number = immediate(b, -32768, 32767);
    emit(number ? ppc::cmpdi(field, x, *number) : ppc::cmpd(field, x, reg(b)));
  } else {
    const auto number = immediate(b, 0, 65535);
    emit(number ? ppc::cmpldi(field, x, *number) : ppc::cmpld(field, x, reg(b)));
  }
  const int order = 4 * field + (swapped ? greater_bit : less_bit);
  const int equal = 4 * field + equal_bit;
  if (comparison.op == Op::less_equal) emit(ppc::cror(equal, order, equal));
  return comparison.op == Op::less ? order : equal;
}

void PpeSelector::branch_on(ValueId condition, bool wanted, Label target) {
  const Value& value = tree[condition];
  if (kernel::is_comparison(value.op)) {
    emit(ppc::bc(wanted ? if_set : if_clear, compare(value), target));
  } else if (value.op == Op::all) {
    const Reg mask = reg(value.args[0]);
    make(vmx::vcmpequw_rc, mask, constant_words({}));
    emit(ppc::bc(wanted ? if_set : if_clear, no_lane_equal_bit, target));
  } else if (fuses_with_branch(tree, condition)) {
    const bool decisive = value.op == Op::or_;
    const Label past = code.new_label();
    branch(value.args[0], decisive, decisive == wanted ? target : past);
    branch(value.args[1], wanted, target);
    bind(past);
  } else {
    branch_on_sign(reg(condition), wanted, target);
  }
}

void PpeSelector::branch_on_sign(Reg counter, bool positive, Label target) {
  emit(ppc::cmpdi(condition_field(), counter, 0));
  emit(ppc::bc(positive ? if_set : if_clear, 4 * condition_field() + greater_bit, target));
}

/// Moves the number of trips to CTR, and gives the counter the value it has after them.
void PpeSelector::set_counter(const kernel::Repeat& repeat) {
  const Reg counter = code.symbol(repeat.counter);
  const auto step = static_cast<std::uint64_t>(repeat.step);
  const bool shifts = std::has_single_bit(step);
  Reg trips = counter;
  if (step > 1) {
    const Reg rounded = add_constant(counter, repeat.step - 1);
    trips = shifts ? make(ppc::srdi, rounded, std::countr_zero(step))
                   : make(ppc::divdu, rounded, constant(DType::int64, repeat.step));
  }
  emit(ppc::mtctr(trips));
  if (!uses.is_read[repeat.counter]) return;
  const Reg covered = shifts ? make(ppc::sldi, trips, std::countr_zero(step))
                             : make(ppc::mulld, trips, constant(DType::int64, repeat.step));
  emit(ppc::subf(counter, covered, counter));
}

void PpeSelector::repeat(const kernel::Repeat& repeat) {
  const Reg counter = code.symbol(repeat.counter);
  const Label top = code.new_label();
  const Label end = code.new_label();
  // A raw call may change CTR too.
  const bool counted =
      !needs_counter(tree, repeat.body) &&
      (raw.effects & (isa::effect::uses_ctr | isa::effect::sets_ctr | isa::effect::sets_lr)) == 0;
  branch_on_sign(counter, false, end);
  if (counted) set_counter(repeat);
  enter_loop();
  const std::size_t first = output().size();
  bind(top);
  select(repeat.body);
  if (counted) {
    emit(ppc::bc(if_counter_left, 0, top));
    use_update_forms(output(), first);
  } else {
    copy(counter, add_constant(counter, -repeat.step));
    branch_on_sign(counter, true, top);
  }
  leave_loop();
  bind(end);
}

/// VMX flushes denormals unless VSCR[NJ] is clear.
void PpeSelector::begin_body() {
  const auto is_float_arithmetic = [&](const Value& value) {
    const bool computes = (value.op >= Op::add && value.op <= Op::fma) ||
                          kernel::is_comparison(value.op) || value.op == Op::native;
    return computes && value.type.is_vector() && is_float(tree[value.args[0]].type.dtype);
  };
  if (std::ranges::none_of(tree.values, is_float_arithmetic)) return;
  saved_vscr_ = make(vmx::mfvscr);
  emit(vmx::mtvscr(make(vmx::vspltisw, 0)));
}

void PpeSelector::end_body() {
  if (saved_vscr_)
    emit(vmx::mtvscr(make(vmx::vor, *saved_vscr_, make(vmx::mfvscr))));  // SAT is sticky
}

}  // namespace synth::codegen

// The PPE's branches and loops, and the mode that its vector floats need.
#include <algorithm>

#include "codegen/ppe_selector.hpp"

namespace synth::codegen {
namespace {

// Values of a conditional branch's BO field, and a condition field's bits.
constexpr int if_clear = 4, if_set = 12, if_counter_left = 16;
constexpr int less_bit = 0, greater_bit = 1;

}  // namespace

std::unique_ptr<Selector> make_ppe_selector(const kernel::Tree& tree, const RawUsage& raw) {
  return std::make_unique<PpeSelector>(tree, raw);
}

Instruction PpeSelector::move(Reg to, Reg from) {
  if (to.kind == isa::Kind::gpr) return ppc::mr(to, from);
  return to.kind == isa::Kind::fpr ? ppc::fmr(to, from) : vmx::vmr(to, from);
}

void PpeSelector::write_channel(const kernel::WriteChannel& /*write*/) {
  throw std::logic_error("the PPE has no channels");
}

int PpeSelector::condition_field() const {
  for (const int field : {0, 7, 6, 5, 1}) {
    if (!raw.names(isa::Kind::cr, field)) return field;
  }
  fail("raw instructions use all of cr0, cr1, cr5, cr6 and cr7; generated code needs one");
}

void PpeSelector::branch_unless(ValueId condition, Label target) {
  auto [a, b, unused] = tree[condition].args;
  const int field = condition_field();
  const bool swapped = tree[a].op == Op::constant;
  if (swapped) std::swap(a, b);
  if (is_signed(tree[a].type.dtype)) {
    const auto number = immediate(b, -32768, 32767);
    emit(number ? ppc::cmpdi(field, reg(a), *number) : ppc::cmpd(field, reg(a), reg(b)));
  } else {
    emit(ppc::cmpld(field, reg(a), reg(b)));
  }
  emit(ppc::bc(if_clear, 4 * field + (swapped ? greater_bit : less_bit), target));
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
  if (!is_read(repeat.counter)) return;
  const Reg covered = shifts ? make(ppc::sldi, trips, std::countr_zero(step))
                             : make(ppc::mulld, trips, constant(DType::int64, repeat.step));
  emit(ppc::subf(counter, covered, counter));
}

void PpeSelector::repeat(const kernel::Repeat& repeat) {
  const Reg counter = code.symbol(repeat.counter);
  const Label top = code.new_label();
  const Label end = code.new_label();
  const bool counted = !has_inner_loop(repeat.body) &&
                       (raw.effects & (isa::effect::uses_ctr | isa::effect::sets_ctr)) == 0;
  branch_on_sign(counter, false, end);
  if (counted) set_counter(repeat);
  enter_loop();
  bind(top);
  select(repeat.body);
  if (counted) {
    emit(ppc::bc(if_counter_left, 0, top));
  } else {
    copy(counter, add_constant(counter, -repeat.step));
    branch_on_sign(counter, true, top);
  }
  leave_loop();
  bind(end);
}

/// VMX flushes denormals unless VSCR[NJ] is clear.
void PpeSelector::begin_body() {
  const auto is_float_arithmetic = [](const Value& value) {
    return value.type.is_vector() && is_float(value.type.dtype) && value.op >= Op::add &&
           value.op <= Op::fma;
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

// The SPU's checks, channels and control flow.

#include "codegen/spu_selector.hpp"

namespace synth::codegen {

std::unique_ptr<Selector> make_spu_selector(const kernel::Tree& tree) {
  return std::make_unique<SpuSelector>(tree);
}

void SpuSelector::check(const kernel::Check& check) {
  const Reg index = reg(check.index);
  const Reg extent = reg(check.extent);
  for (const auto halt : {spu::hlgt, spu::heq}) emit(halt(0, index, extent)).guard = check.message;
}

void SpuSelector::communicate(const kernel::Statement& statement) {
  if (const auto* write = std::get_if<kernel::WriteChannel>(&statement.what)) {
    emit(spu::wrch(write->channel, reg(write->value)));
  } else if (std::get<kernel::Order>(statement.what) == kernel::Order::code) {
    emit(spu::sync());
  }
}

/// A spill of the link itself would come after the call that writes it.
Reg SpuSelector::enter_subroutine(SubroutineCode& subroutine) {
  subroutine.link = code.new_register({static_cast<int>(isa::Kind::spu), -1, false});
  return copy_of(subroutine.link);
}

void SpuSelector::repeat(const kernel::Repeat& repeat) {
  const Reg counter = code.symbol(repeat.counter);
  const bool wide = size_of(tree.variables[repeat.counter].type.dtype) == 8;
  const auto positive = [&] {
    return wide ? greater64(counter, constant_words({}), true) : make(spu::cgti, counter, 0);
  };
  const Label top = code.new_label();
  const Label end = code.new_label();
  emit(spu::brz(positive(), end));
  enter_loop();
  bind(top);
  select(repeat.body);
  copy(counter, wide ? add64(counter, constant(DType::int64, -repeat.step))
                     : add_constant(counter, -repeat.step));
  emit(spu::brnz(positive(), top)).pipelines = repeat.pipelines;
  leave_loop();
  bind(end);
}

}  // namespace synth::codegen

#include "optimizer/addresses.hpp"

namespace synth::optimizer {

Addresses::Addresses() {
  for (int reg = 0; reg < std::ssize(registers_); ++reg) registers_[reg] = {reg};
}

Address Addresses::follow(const Op& op) {
  const auto plus = [](Address address, int bytes) {
    return Address{address.root, address.offset + bytes};
  };
  const auto sum = [&](Address a, Address b) {
    return a.root == Address::zero   ? plus(b, a.offset)
           : b.root == Address::zero ? plus(a, b.offset)
                                     : Address{next_root_++};
  };
  const auto& x = op.operands;
  Address found{next_root_++};
  if (op.target) {
    found = {Address::zero - 1 - op.target->label, op.target->offset};
  } else if (op.is(spu::lqd) || op.is(spu::stqd)) {
    found = plus(registers_[x[2]], x[1]);
  } else if (op.is(spu::lqx) || op.is(spu::stqx) || op.is(spu::a)) {
    found = sum(registers_[x[1]], registers_[x[2]]);
  } else if (op.is(spu::ai) || (op.is(spu::ori) && x[2] == 0)) {
    found = plus(registers_[x[1]], x[2]);
  } else if (op.is(spu::il) || op.is(spu::ila)) {
    found = {Address::zero, x[1]};
  }
  found.offset %= static_cast<int>(spu::local_store_size);
  if (op.written() != none)
    registers_[op.written()] = op.accesses() || op.branches() ? Address{next_root_++} : found;
  return found;
}

}  // namespace synth::optimizer

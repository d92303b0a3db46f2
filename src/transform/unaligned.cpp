#include "transform/unaligned.hpp"

#include "synth/isa/ppc.hpp"

namespace synth::transform {
namespace {

using namespace kernel;

constexpr Type quadword{DType::uint8, 16};

Node shift_control(const auto& mnemonic, Node address) {
  return address.like(0).make(Op::native, quadword, address.id(), none, mnemonic.index);
}

}  // namespace

Node skew_of(Node address) { return (address.as(DType::uint8) & 15).splat(16); }

Node bytes_from(Node address) {
  if (address.builder().tree.isa == Isa::ppc) return shift_control(vmx::lvsl, address);
  const Node skew = skew_of(address);
  return skew.lane_numbers() + skew;
}

Node permute_bytes(Node first, Node second, Node control) {
  return first.make(Op::permute, quadword, second.id(), control.id());
}

Node load_unaligned(Node address, Node start, Type type) {
  const int per_register = 16 / size_of(type.dtype);
  if (type.lanes > per_register) {
    const Type half{type.dtype, type.lanes / 2};
    const Node low = load_unaligned(address, start, half);
    return low.shuffle(load_unaligned(address + half.lanes * size_of(type.dtype), start, half),
                       type.lanes, [](int i) { return i; });
  }
  const Node control = bytes_from(start);
  const Node first = load(address, quadword);
  return permute_bytes(first, load(address + 15, quadword), control).view(type.dtype);
}

void store_unaligned(Node address, Node start, Node value) {
  const int size = size_of(value.dtype());
  if (value.lanes() * size > 16) {
    const int half = value.lanes() / 2;
    for (const int first : {0, half})
      store_unaligned(address + first * size, start,
                      value.shuffle(value, half, [&](int i) { return first + i; }));
    return;
  }
  Builder& b = address.builder();
  const Node bytes = value.view(DType::uint8);
  if (b.tree.isa == Isa::ppc) {
    const Node rotated = permute_bytes(bytes, bytes, shift_control(vmx::lvsr, start));
    // Another thread may own the neighbouring bytes, so none of them is written back.
    const int lane_size = std::min(size, 4);
    for (int offset = 0; offset < 16; offset += lane_size)
      b.add(Store{address.id(), none, rotated.id(), offset, lane_size});
    return;
  }
  const Node skew = skew_of(start);
  const Node rotated = permute_bytes(bytes, bytes, (skew.lane_numbers() - skew) & 15);
  const Node wrapped = skew.lane_numbers() < skew;
  store(address + 15, wrapped.select(rotated, load(address + 15, quadword)));
  store(address, wrapped.select(load(address, quadword), rotated));
}

}  // namespace synth::transform

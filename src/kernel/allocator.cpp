#include "kernel/allocator.hpp"

#include <fmt/core.h>

#include "object/abi.hpp"
#include "synth/isa/spu.hpp"

namespace synth::kernel {
namespace {

std::int64_t capacity(Isa isa) {
  return isa == Isa::spu ? spu::local_store_size - object::spu_stack_reserve : 64 << 20;
}

}  // namespace

std::int64_t room_left(const Facts& facts) {
  std::int64_t room = capacity(facts.isa);
  for (const Allocation& allocation : facts.allocations) room -= allocation.size;
  return room;
}

std::uint32_t lowest_allocation(const Facts& facts) {
  return static_cast<std::uint32_t>(capacity(Isa::spu) - facts.most_allocated);
}

Node allocate(Builder& b, const std::string& name, std::int64_t size) {
  Facts& facts = b.tree;
  const bool on_spu = facts.isa == Isa::spu;
  const std::int64_t room = room_left(facts);
  const std::int64_t rounded = on_spu ? (size + 127) & ~127 : (size + 15) & ~15;
  if (rounded >= room) {
    std::string others;
    for (const Allocation& other : facts.allocations)
      others += fmt::format("; {} has {}", other.name, other.size);
    throw SynthesisError(b.where.prefix(fmt::format(
        "{} needs {} bytes, and does not fit the {}: {} are left{}", name, size,
        on_spu ? "256 KiB local store" : "64 MiB for a thread's local arrays", room, others)));
  }
  facts.allocations.push_back({name, rounded});
  const object::Area area{name, static_cast<std::uint32_t>(room - rounded),
                          static_cast<std::uint32_t>(rounded)};
  if (on_spu && (facts.areas.empty() || facts.areas.back() != area)) facts.areas.push_back(area);
  const std::int64_t used = capacity(facts.isa) - room + rounded;
  facts.most_allocated = std::max(facts.most_allocated, used);
  return on_spu ? Node::of(b, DType::int32, room - rounded)
                : Node(b, b.make({.op = Op::frame, .type = {DType::int64}, .number = used}));
}

}  // namespace synth::kernel

// One program of a run, with its arguments.
#pragma once

#include "runtime/arguments.hpp"
#include "runtime/executor.hpp"
#include "synth/runtime/processor.hpp"

namespace synth::runtime {

constexpr int max_workers(Isa isa) { return isa == Isa::spu ? spu::max_spus : 64; }

struct Member {
  std::shared_ptr<const object::Program> program;
  std::shared_ptr<Code> code;  // its base is where the program is loaded
  BoundArguments arguments;
  RunOptions options;
  int workers;
  std::optional<int> spus{};  // that an offloaded kernel gives its work to

  /// Where an address of the program has come to be.
  [[nodiscard]] u64 loaded_at(u64 address) const { return address - program->origin + code->base; }
};

using Members = std::span<const std::shared_ptr<Member>>;

inline std::size_t total_workers(Members members) {
  std::size_t count = 0;
  for (const auto& member : members) count += member->workers;
  return count;
}

}  // namespace synth::runtime

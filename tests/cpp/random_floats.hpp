// One random SPU loop that is mostly float arithmetic, with results that feed each other and the
// next iteration. Its numbers are of one scale, which may be near an end of the range.
#pragma once

#include "random_programs.hpp"

namespace synth::testing {

class RandomFloats {
 public:
  RandomFloats(Isa isa, u64 seed);

  void prepare(Sandbox& sandbox) const;

  std::vector<u32> words;

 private:
  u64 seed_;
  bool has_doubles_;
};

}  // namespace synth::testing

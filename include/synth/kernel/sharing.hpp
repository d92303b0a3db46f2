// How a parallel loop's iterations go to the workers.
#pragma once

#include <cstdint>

namespace synth {

enum class Schedule : std::uint8_t {
  static_,  // one share each; or with a chunk, chunks in turn
  dynamic,  // a worker takes the next chunk when it is free
  guided,   // likewise, with chunks that shrink to that size
};

struct Sharing {
  Schedule schedule = Schedule::static_;
  /// In steps of the loop. For a dynamic or guided schedule it is 1 by default.
  int chunk = 0;
};

}  // namespace synth

// Moves boxes of arrays between main memory and the local store, through three subroutines.
//
// DMA keeps an address's low four bits. So rows arrive as they are aligned in main memory, a spare
// quadword apart, and are then shifted in place: the loops see one layout for every size of array.
#pragma once

#include "transform/polyhedral/routine.hpp"

namespace synth::transform::polyhedral {

/// Rows of a plane. Main memory has `high` for the upper word of each address.
struct Rows {
  Node local, high, low, pitch, count;
  int width;  // in bytes, a multiple of 16
};

class Transfers {
 public:
  explicit Transfers(Builder& b);

  /// As one list, which takes 8 bytes for each row. The array has nothing beyond `end`.
  void fetch(const Rows& rows, Node list, Node end, Node tag) const;
  /// Gets or puts just these bytes.
  void move(int opcode, Node local, Node high, Node low, Node bytes, Node tag) const;
  /// After a fetch or gets: the rows are to begin at whole quadwords, `stride` apart.
  void align(const Rows& rows, int stride) const;
  /// The reverse, before puts.
  void misalign(const Rows& rows) const;

 private:
  Routine fetch_, move_, shift_;
};

}  // namespace synth::transform::polyhedral

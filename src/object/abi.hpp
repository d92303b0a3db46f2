// Where arguments and results go: ELFv1 for ppc64, and the SPU ABI.
#pragma once

#include <algorithm>

#include "synth/isa/instruction.hpp"
#include "synth/support/dtype.hpp"
#include "synth/support/error.hpp"

namespace synth::object {

inline constexpr int ppe_frame_header = 112;
inline constexpr int ppe_red_zone = 288;
inline constexpr int hand_written_stack = 1 << 20;
inline constexpr int spu_frame_header = 32;
inline constexpr int spu_stack_top = 0x3FFF0;
/// What generated code keeps free for its stack, at the top of the local store.
inline constexpr int spu_stack_reserve = 8192 + 128;
/// The shared workspace has a line for the tickets of dynamic loops, one for the lock of critical
/// sections, and then a share for each worker.
inline constexpr int workspace_tickets = 0, workspace_lock = 128, workspace_shares = 256;
inline constexpr int workspace_share = 512;
/// libspe2's code for a normal exit with status 0.
inline constexpr int spu_exit_code = 0x2000;

/// The type of an array's extent, of a rank and of a count of workers.
constexpr DType size_dtype(Isa isa) { return isa == Isa::ppc ? DType::int64 : DType::int32; }
/// Leaves room in an int32 for the sums that loops form.
inline constexpr std::size_t spu_max_extent = 2'000'000'000;

/// The register file that holds a value.
constexpr isa::Kind register_kind(Isa isa, DType dtype, int lanes) {
  if (isa == Isa::spu) return isa::Kind::spu;
  return lanes > 1 ? isa::Kind::vr : is_float(dtype) ? isa::Kind::fpr : isa::Kind::gpr;
}

constexpr int result_register(isa::Kind kind) {
  return kind == isa::Kind::fpr ? 1 : kind == isa::Kind::vr ? 2 : 3;
}

struct ArgumentPlace {
  isa::Kind kind;
  int reg = -1;
  int stack_offset = 0;  // of its doubleword from the caller's stack pointer, if it has no register
};

/// Hands out the places of scalar arguments, in order.
class ArgumentPlaces {
 public:
  explicit ArgumentPlaces(Isa isa) : isa_(isa) {}

  ArgumentPlace next(DType dtype) {
    constexpr int limit = 72;
    if (count_ == limit)
      throw ValueError(
          "a kernel takes at most 72 values; an array counts as one more than its dimensions");
    const isa::Kind kind = register_kind(isa_, dtype, 1);
    const int position = count_++;
    if (kind == isa::Kind::fpr && floats_ < 13) return {kind, ++floats_};
    if (kind == isa::Kind::spu || (kind == isa::Kind::gpr && position < 8))
      return {kind, 3 + position};
    return {kind, -1, 48 + 8 * position};
  }

  /// Room for the caller's frame with the most arguments there can be.
  static constexpr int ppe_caller_frame = 640;

 private:
  Isa isa_;
  int count_ = 0;
  int floats_ = 0;
};

}  // namespace synth::object

// Widens a scalar PPE loop: each iteration has one lane. Integers are cut down to the bits in use,
// and doubles that hold singles to those.
#pragma once

#include <tuple>

#include "jit/wide/widener.hpp"

namespace synth::jit::wide {

/// Thrown if larger lanes might do.
struct TooNarrow : Unwidenable {};

class Lanes final : public Widener {
 public:
  /// In bytes, for integers.
  static int least_size(LoopBody& body);

  Lanes(LoopBody& body, const Dependences& dependences, const Request& request, int lane_size);

 private:
  // In lanes.cpp
  Ref pick(Ref wide, Lane lane, int iteration) override;
  Ref stored_value(int step) override;
  void store(int step, Ref value) override;
  Ref start(const Carried& carried) override;
  Ref advance(const Carried& carried) override;
  Ref finish(const Carried& carried, const States& states) override;
  Ref lanes_where(Ref flag, std::optional<int> size) override;
  void begin_group() override;
  Ref load(int step, Lane lane);
  Ref resize(Ref value, Lane from, int to);
  /// All the lanes combined, in each lane of 128 bits.
  Ref fold_lanes(Op op, Lane lane, std::span<const Ref> totals);
  /// Lane 0, extended.
  Ref scalar_of(Ref vector, Lane lane);
  /// A scalar of the new function in every lane.
  Ref repeat(Ref scalar) { return spread(b_.primitive(Op::splat, plain_, scalar), bytes(plain_)); }
  [[nodiscard]] int bytes(Lane lane) const {
    return in_chain() ? 16 : count_ * prim::size_of(lane);
  }

  // In last_values.cpp
  Lane lane_of_last(const Carried& carried);
  Ref advance_last(const Carried& carried);
  Ref finish_last(const Carried& carried, const States& states);

  // In integer_lanes.cpp
  /// The low `needed` bits of each lane are right.
  Ref integers(Ref ref, int needed);
  Ref compute_integers(Ref ref, int needed);
  /// What starts at the scalar `first`, and grows by `step` in each iteration.
  Ref counter(const Int& first, u64 step);
  Ref extend(const Instr& instr, int needed);
  Ref shift(const Instr& instr, int needed);
  /// Whether the value is the extension of its low `bits`.
  bool fits(Ref ref, int bits, bool with_sign);
  bool find_fit(Ref ref, int bits, bool with_sign);
  /// The lanes in which two whole values can be compared as `lane` says.
  Lane lane_for(std::array<Ref, 2> operands, Lane lane);
  Lane lane_for(const Extreme& extreme);
  /// All ones where the flag is not zero, in lanes of this size.
  Ref mask(Ref flag, int size);
  Ref compute_mask(Ref flag, int size);

  // In float_lanes.cpp
  Ref lower(Ref ref, Lane lane) override;
  void compute_effect(Ref ref) override;
  bool is_single(Ref ref);
  bool find_single(Ref ref);
  Lane own_lane(Ref a, Ref b) { return is_single(a) && is_single(b) ? Lane::f32 : Lane::f64; }
  /// A value of the entry block, in 128 bits.
  Ref uniform_float(Ref value, Lane lane);
  Ref arithmetic(Ref ref, Lane lane);
  Ref convert(Ref ref);
  bool is_word(Ref ref) { return ref != none && fits(ref, 32, true); }
  Ref float_mask(Ref ref, int size);

  const int size_;
  const int bits_ = 8 * size_;
  const Lane plain_ = prim::integer_lane(size_, false);
  std::map<std::pair<Ref, int>, Ref> integers_;
  std::map<std::pair<Ref, int>, Ref> masks_;
  std::map<std::pair<int, Lane>, Ref> loads_;
  std::map<std::tuple<Ref, int, bool>, bool> fits_;
  std::map<Ref, bool> singles_;

  std::map<Slot, Lane> total_lanes_;
};

}  // namespace synth::jit::wide

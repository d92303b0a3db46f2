// Registers that only some iterations set. Each lane keeps the last value that it has given one,
// and a stamp that says when. The latest stamp wins.
#include "jit/wide/lanes.hpp"

namespace synth::jit::wide {

namespace p = prim;

Lane Lanes::lane_of_last(const Carried& carried) {
  if (size_ < 4) throw TooNarrow();
  if (carried.kind == Carried::Kind::stamp) return plain_;
  if (holds_vector(carried.slot)) {
    const Lane lane = own_lane(carried.next, carried.next);
    if (bytes(lane) > request_.vector_size) throw TooNarrow();
    return lane;
  }
  for (const bool with_sign : {false, true}) {
    if (fits(carried.next, bits_, with_sign)) return p::integer_lane(size_, with_sign);
  }
  throw TooNarrow();
}

Ref Lanes::advance_last(const Carried& carried) {
  const Lane lane = lane_of_last(carried);
  const bool is_stamp = carried.kind == Carried::Kind::stamp;
  const Ref fresh = is_stamp            ? counter(1, 1)
                    : p::is_float(lane) ? value(carried.next, lane)
                                        : integers(carried.next, bits_);
  const Ref written = lanes_where(is_stamp ? carried.next : carried.written, p::size_of(lane));
  const Ref kept = b_.primitive(Op::select, Lane::u64, written, fresh, state_of(carried));
  return b_[kept].size < bytes(lane) ? b_.rearrange(Form::spread, bytes(lane), kept) : kept;
}

Ref Lanes::finish_last(const Carried& carried, const States& states) {
  const Lane lane = lane_of_last(carried);
  const Lane bits = p::integer_lane(p::size_of(lane), false);
  const std::vector<Ref>& stamps = states.at(stamp_slot(carried.written));
  const Ref latest = fold_lanes(Op::max, plain_, stamps);
  const Ref winner = resize(b_.primitive(Op::eq, plain_, stamps[0], spread(latest, bytes(plain_))),
                            p::integer_lane(size_, true), p::size_of(lane));
  const Ref alone = b_.primitive(Op::and_, Lane::u64, states.at(carried.slot)[0], winner);
  const Vec found(b_, fold_lanes(Op::or_, bits, std::array{alone}));
  const Ref initial = entry_.initial(carried.slot);
  if (!p::is_float(lane)) {
    return b_.primitive(Op::select, Lane::u64, scalar_of(latest, plain_),
                        scalar_of(found.in(b_), lane), initial);
  }
  Vec whole = found;
  if (lane == Lane::f32) {
    // The host's conversion makes a signalling NaN quiet.
    const Vec converted = p::to_double(found);
    const Vec quiet_bit =
        p::and_not(p::all<u64>(u64{1} << 51), p::shl<u64>(found, p::all<u64>(29)));
    whole = p::and_not(converted, quiet_bit & p::ne<f64>(converted, converted));
  }
  const Vec never(b_, b_.primitive(Op::eq, plain_, latest, b_.constant(V128{})));
  return p::select(never, Vec(b_, initial), whole).in(b_);
}

}  // namespace synth::jit::wide

#include "kernel/operations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernel/promotion.hpp"
#include "kernel/tails.hpp"

namespace synth::kernel {
namespace {

Type common_type(Recorder& r, std::span<const ValueId> operands) {
  Type common = r.type(operands[0]);
  for (const ValueId id : operands) {
    const Type own = r.type(id);
    if (own.is_vector() && common.is_vector() && own.lanes != common.lanes)
      r.fail(fmt::format("{} and {} differ in their lanes; make a vector with lanes=", common.str(),
                         own.str()));
    common = promote(common, own);
  }
  return common;
}

/// What an operation on two bools means, as in NumPy.
std::optional<Op> on_booleans(Op op) {
  if (op == Op::add || op == Op::max) return Op::or_;
  if (op == Op::mul || op == Op::min) return Op::and_;
  return is_bitwise(op) ? std::optional(op) : std::nullopt;
}

void require_vector(Recorder& r, Node value) {
  if (value.lanes() == 1) r.fail_type("expected a vector, not " + value.type().str());
}

/// The lane that `index` names, as a mask. A constant counts from the end if it is negative.
std::variant<int, Node> find_lane(Recorder& r, Node vector, Node index) {
  require_vector(r, vector);
  if (index.lanes() > 1 || !is_integer(index.dtype()))
    r.fail_type("a lane's index must be an integer, not " + index.type().str());
  if (const auto number = r.uniform(index.id())) {
    const auto lane = number->as<double>();
    if (lane < -vector.lanes() || lane >= vector.lanes())
      r.fail(fmt::format("{} has no lane {}", vector.type().str(), number->str()));
    return (static_cast<int>(lane) + vector.lanes()) % vector.lanes();
  }
  r.check(index.as(DType::int64), Node::of(r, DType::int64, vector.lanes()),
          "lane {index} is outside a vector of {extent}");
  const Node wanted = index.as(DType::int8).splat(vector.lanes());
  return wanted.is(wanted.lane_numbers());
}

}  // namespace

Node truth(Node value) { return value.as(DType::boolean); }

ValueId to_float(Recorder& r, ValueId value, bool for_division) {
  const Type type = r.type(value);
  if (is_float(type.dtype)) return value;
  const DType dtype = for_division || size_of(type.dtype) > 2 ? DType::float64 : DType::float32;
  return r.make({Op::convert, {dtype, type.lanes, type.weak}, {value, none, none}});
}

ValueId operate(Recorder& r, Op op, std::span<const ValueId> operands) {
  Value value{op, common_type(r, operands)};
  if (value.type.dtype == DType::boolean) {
    if (op == Op::abs) return operands[0];
    if (op == Op::sub || op == Op::neg)
      r.fail_type(fmt::format("{} is not defined for bool; use ^ or ~", name_of(op)));
    value.op = on_booleans(op).value_or(op);
    if (!on_booleans(op)) value.type.dtype = DType::int8;
  }
  if (op >= Op::and_ && is_float(value.type.dtype))
    r.fail_type(fmt::format("{} needs integers, not {}", name_of(op), value.type.str()));
  for (std::size_t i = 0; i < operands.size(); ++i)
    value.args[i] = r.coerce(operands[i], value.type);
  if (op == Op::fma && !is_float(value.type.dtype)) {
    const ValueId product = r.make({Op::mul, value.type, {value.args[0], value.args[1], none}});
    return r.make({Op::add, value.type, {product, value.args[2], none}});
  }
  return r.make(value);
}

ValueId compare(Recorder& r, Op op, ValueId a, ValueId b) {
  Type common = common_type(r, std::array{a, b});
  const auto both = [&](DType dtype) {
    return Node(r, a)
        .as(dtype)
        .broadcast(common.lanes)
        .apply(op, Node(r, b).as(dtype).broadcast(common.lanes));
  };
  if (is_float(r.type(a).dtype) || is_float(r.type(b).dtype)) return both(common.dtype).id();
  const auto holds = [&](ValueId id) {
    return !r.type(id).weak || (r.is_constant(id) && r.tree[id].scalar().fits(common.dtype));
  };
  if (is_integer(common.dtype) && holds(a) && holds(b)) return both(common.dtype).id();
  if (r.type(a).dtype != DType::uint64 && r.type(b).dtype != DType::uint64)
    return both(common.dtype == DType::boolean ? DType::uint8 : DType::int64).id();
  // No type holds both a uint64 and a negative number.
  const auto negative = [&](ValueId id) { return (Node(r, id) < 0).broadcast(common.lanes); };
  const Node as_unsigned = both(DType::uint64);
  return (op == Op::equal ? as_unsigned & ~(negative(a) | negative(b))
                          : (as_unsigned | negative(a)) & ~negative(b))
      .id();
}

ValueId choose(Recorder& r, ValueId condition, ValueId a, ValueId b) {
  const Node mask = truth({r, condition});
  Type type = common_type(r, std::array{a, b});
  const int lanes = common_type(r, std::array{condition, a, b}).lanes;
  type = {type.dtype, lanes, type.weak && lanes == 1};
  const ValueId chosen = r.coerce(a, type);
  const ValueId other = r.coerce(b, type);
  return r.make({Op::select, type, {mask.broadcast(lanes).id(), chosen, other}});
}

Node reduce(Recorder& r, Op op, Node vector) {
  require_vector(r, vector);
  const bool logical = op == Op::and_ || op == Op::or_;
  const DType wide =
      is_signed(vector.dtype()) || vector.dtype() == DType::boolean ? DType::int64 : DType::uint64;
  const bool widens = op == Op::add && !is_float(vector.dtype());
  const auto active = lanes_to_reduce(r, vector);
  if (logical) vector = truth(vector);
  if (widens) vector = vector.as(vector.width() < 32 ? DType::int32 : wide);
  if (vector.dtype() == DType::boolean) op = on_booleans(op).value_or(op);
  if (active) {
    // Lane 0 is always inside the arrays, and repeating it changes no result but a sum.
    vector = active->select(vector, op == Op::add ? vector.like(-0.0)
                                                  : vector.shuffle(vector, vector.lanes(),
                                                                   [](int /*lane*/) { return 0; }));
  }
  // A float sum goes in lane order. Anything else may fold halves together.
  while (vector.lanes() > 2 && !(op == Op::add && is_float(vector.dtype()))) {
    const int half = vector.lanes() / 2;
    const Node low = vector.shuffle(vector, half, [](int i) { return i; });
    vector = low.apply(op, vector.shuffle(vector, half, [&](int i) { return half + i; }));
  }
  Node total = vector.lane(0);
  for (int lane = 1; lane < vector.lanes(); ++lane) total = total.apply(op, vector.lane(lane));
  if (widens) total = total.as(wide);
  r.tree.values[total.id()].traits &= ~trait::lanes;
  return total;
}

Node extract_lane(Recorder& r, Node vector, Node index) {
  const auto lane = find_lane(r, vector, index);
  if (const int* number = std::get_if<int>(&lane)) return vector.lane(*number);
  Node kept = vector.dtype() == DType::boolean ? vector : vector.bits();
  kept = std::get<Node>(lane).select(kept, kept.like(0));
  Node all = kept.lane(0);
  for (int i = 1; i < kept.lanes(); ++i) all = all | kept.lane(i);
  return all.view(vector.dtype());
}

Node insert_lane(Recorder& r, Node vector, Node index, ValueId scalar) {
  const auto lane = find_lane(r, vector, index);
  const Node value(r, r.coerce(scalar, {vector.dtype()}));
  if (const int* number = std::get_if<int>(&lane)) return vector.with_lane(*number, value);
  return std::get<Node>(lane).select(value.splat(vector.lanes()), vector);
}

void check_lanes(const Recorder& r, std::int64_t lanes) {
  if (lanes != 2 && lanes != 4 && lanes != 8 && lanes != 16)
    r.fail(fmt::format("a vector has 2, 4, 8 or 16 lanes, not {}", lanes));
}

Node reinterpret(Recorder& r, Node value, DType to) {
  const int bytes = value.lanes() * size_of(value.dtype());
  if (value.dtype() == DType::boolean || to == DType::boolean ||
      (value.lanes() == 1 ? bytes != size_of(to) : bytes <= size_of(to))) {
    r.fail_type(
        fmt::format("{} cannot be viewed as {}; astype converts", value.type().str(), name_of(to)));
  }
  if (value.lanes() > 1) check_lanes(r, bytes / size_of(to));
  return value.view(to);
}

Node shuffle_lanes(Recorder& r, ValueId a, ValueId b, std::span<const int> lanes, bool both) {
  require_vector(r, {r, a});
  check_lanes(r, std::ssize(lanes));
  const Type type = common_type(r, std::array{a, b});
  const int count = (both ? 2 : 1) * type.lanes;
  for (const int lane : lanes) {
    if (lane < 0 || lane >= count)
      r.fail(fmt::format("lane {} of a shuffle is outside 0..{}", lane, count - 1));
  }
  const Node first(r, r.coerce(a, type));
  return first.shuffle({r, r.coerce(b, type)}, static_cast<int>(lanes.size()),
                       [&](int i) { return lanes[i]; });
}

Node raise(Recorder& r, Node x, Scalar exponent) {
  const auto number = exponent.as<double>();
  const auto combine = [&](Op op, ValueId a, ValueId b) {
    return operate(r, op, std::array{a, b});
  };
  const ValueId one =
      r.operand(Scalar{exponent.dtype, exponent.weak, Scalar::of(1).cast(exponent.dtype).bits});
  ValueId square = r.coerce(x.id(), common_type(r, std::array{x.id(), one}));
  if (number == 0.5) return {r, operate(r, Op::sqrt, std::array{square})};
  if (number != std::trunc(number) || std::abs(number) > 0x1p53)
    r.fail(fmt::format("the exponent {} is not a whole number or 0.5; write exp(y * log(x))",
                       exponent.str()));
  if (number < 0 && !is_float(r.type(square).dtype))
    r.fail("an integer cannot have a negative exponent; convert it with astype");
  ValueId product = none;
  for (auto bits = static_cast<std::uint64_t>(std::abs(number)); bits != 0; bits /= 2) {
    if (bits % 2 != 0) product = product == none ? square : combine(Op::mul, product, square);
    if (bits > 1) square = combine(Op::mul, square, square);
  }
  return {r, product == none ? r.coerce(one, r.type(square))
             : number < 0    ? combine(Op::div, one, product)
                             : product};
}

/// A permute picks from 32 bytes, and the higher bits of the index pick among such permutes.
Node look_up(Recorder& r, const ArrayView& entries, Node indices) {
  const DType dtype = entries.dtype;
  require_vector(r, indices);
  const int size = size_of(dtype);
  if (!is_integer(indices.dtype()))
    r.fail_type("the indices must be integers, not " + indices.type().str());
  if (entries.axes.size() != 1) r.fail("the table must have 1 dimension");
  if (entries.size() == 0 || entries.size() > 256)
    r.fail(fmt::format(
        "the table has {} entries, outside 1..256; subscript an array with the vector instead",
        entries.size()));
  const std::vector<Scalar> table = entries.elements();
  const DType lane_type = integer_dtype(size, false);
  const Node lanes = indices.as(lane_type);
  const Node first_bytes = ((lanes * size) & 31).view(DType::uint8);
  const Node offsets = first_bytes.permute(first_bytes, [&](int b) { return b | (size - 1); }) |
                       Node::of(r, lane_type, 0x0001020304050607 >> (64 - 8 * size))
                           .splat(lanes.lanes())
                           .view(DType::uint8);
  const auto piece = [&](std::size_t first) {
    std::vector<Scalar> part(16 / size, Scalar::of(0));
    for (std::size_t i = 0; i < part.size() && first + i < table.size(); ++i)
      part[i] = Scalar::from_bits(lane_type, table[first + i].bits);
    return Node(r, r.constant(lane_type, part));
  };
  const int per_permute = 32 / size;
  std::vector<Node> choices;
  for (std::size_t first = 0; first < table.size(); first += per_permute) {
    choices.push_back(piece(first).make(Op::permute, lanes.type(),
                                        piece(first + per_permute / 2).id(), offsets.id()));
  }
  for (int bit = per_permute; choices.size() > 1; bit *= 2) {
    std::vector<Node> fewer;
    for (std::size_t i = 0; i < choices.size(); i += 2)
      fewer.push_back(
          (lanes & bit).is(0).select(choices[i], choices[std::min(i + 1, choices.size() - 1)]));
    choices = std::move(fewer);
  }
  const auto last =
      std::min<std::int64_t>(std::ssize(table) - 1, indices.dtype() == DType::int8 ? 127 : 255);
  const Node found = (indices.as_unsigned() > last).select(lanes.like(0), choices[0]);
  return dtype == DType::boolean ? truth(found) : found.view(dtype);
}

}  // namespace synth::kernel

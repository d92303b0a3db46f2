// A vector becomes as many registers as its bytes need, filled from the left. A vector of bool
// becomes a mask, whose lanes are as wide as those it was compared from.
#include <algorithm>
#include <functional>
#include <numeric>
#include <unordered_map>

#include "transform/passes.hpp"
#include "transform/rewriter.hpp"

namespace synth::transform {
namespace {

class Splitter : public Rewriter {
  using Rewriter::Rewriter;

  struct Parts {
    std::vector<Node> registers;
    int size;  // of a lane
  };

  static int count_of(int lanes, int size) { return std::max(lanes * size / 16, 1); }
  static Type register_type(DType dtype, int size) {
    return {dtype == DType::boolean ? integer_dtype(size, true) : dtype, 16 / size};
  }
  /// A variable's mask fills one register.
  static int stored_size(Type type) {
    return type.dtype == DType::boolean ? std::clamp(16 / type.lanes, 1, 4) : size_of(type.dtype);
  }

  const Parts& parts(ValueId id) {
    if (source[id].op == Op::constant) {
      Value whole = source[id];
      whole.type = register_type(whole.type.dtype, size_of(whole.type.dtype));
      return parts_.insert_or_assign(id, Parts{{{b, b.declare(whole)}}, size_of(whole.type.dtype)})
          .first->second;
    }
    return parts_.at(id);
  }

  /// Output byte b is byte `pick(b)` of the sources laid end to end, or is unused if that is -1.
  Parts rearrange(const std::vector<Node>& sources, Type type, int size, auto pick) {
    Parts result{{}, size};
    const Type own = register_type(type.dtype, size);
    for (int out = 0; out < count_of(type.lanes, size); ++out) {
      std::array<int, 16> from{};
      std::vector<int> used;
      bool in_place = true;
      for (int byte = 0; byte < 16; ++byte) {
        from[byte] = 16 * out + byte < type.lanes * size ? pick(16 * out + byte) : -1;
        if (from[byte] < 0) continue;
        in_place &= from[byte] % 16 == byte;
        if (std::ranges::count(used, from[byte] / 16) == 0) used.push_back(from[byte] / 16);
      }
      Node merged = sources[used[0]];
      // The first permute takes two sources, and each later one adds another.
      for (std::size_t next = used.size() > 1 || in_place ? 1 : 0; next < used.size(); ++next) {
        merged = merged.permute(sources[used[next]], [&](int byte) {
          if (from[byte] >= 0 && from[byte] / 16 == used[next]) return 16 + from[byte] % 16;
          return next == 1 && from[byte] >= 0 ? from[byte] % 16 : byte;
        });
      }
      result.registers.push_back(merged.make(Op::view, own));
    }
    return result;
  }

  /// Changes the width of integer lanes. A mask is extended by repeating its bytes.
  Parts resize(const Parts& from, DType from_dtype, Type to, int size) {
    std::vector<Node> sources = from.registers;
    const int filler = 16 * static_cast<int>(sources.size());
    const bool is_mask = from_dtype == DType::boolean;
    for (const Node part : from.registers) {
      if (size > from.size && !is_mask)
        sources.push_back(is_signed(from_dtype)
                              ? part.make(Op::less, part.type(), part.like(0).id())
                              : part.like(0));
    }
    return rearrange(sources, to, size, [&](int byte) {
      const int lane = byte / size * from.size;
      const int within = byte % size + from.size - size;
      return within >= 0 ? lane + within : is_mask ? lane : filler + lane;
    });
  }

  Parts sized(ValueId id, int size) {
    if (parts(id).size == size) return parts(id);
    const Type type = source[id].type;
    const auto known = source.uniform(id);
    return known ? splat(Node(b, b.constant(*known)), type.lanes, size)
                 : resize(parts(id), DType::boolean, type, size);
  }

  Parts splat(Node scalar, int lanes, int size) {
    if (scalar.dtype() == DType::boolean)
      scalar = Node::of(b, integer_dtype(size, true), -b.tree[scalar.id()].number);
    return {std::vector(count_of(lanes, size), scalar.splat(16 / size)), size};
  }

  /// The base and the offset of one register's part of an access. An index leaves no room for an
  /// offset.
  std::pair<Node, int> part_address(ValueId address, ValueId index, std::int64_t offset) {
    return index != none ? std::pair((*this)[address] + offset, 0)
                         : std::pair((*this)[address], static_cast<int>(offset));
  }

  Parts shuffle(const Value& value) {
    const int size = parts(value.args[0]).size;
    std::vector<Node> sources = parts(value.args[0]).registers;
    const int second = 16 * static_cast<int>(sources.size());
    const int lanes = source[value.args[0]].type.lanes;
    for (const Node part : sized(value.args[1], size).registers) sources.push_back(part);
    return rearrange(sources, value.type, size, [&](int byte) {
      const int lane = value.bytes[byte / size];
      return (lane < lanes ? lane * size : second + (lane - lanes) * size) + byte % size;
    });
  }

  /// `size` is for a mask's lanes. A native instruction may take scalars.
  std::vector<Node> registers_of(ValueId id, int size) {
    if (!source[id].type.is_vector()) return {(*this)[id]};
    return (source[id].type.dtype == DType::boolean ? sized(id, size) : parts(id)).registers;
  }

  /// An argument with one register serves every register of the result.
  Parts lanewise(const Value& value) {
    const ValueId typical = value.args[value.op == Op::select ? 1 : 0];
    const int size =
        value.type.dtype == DType::boolean ? parts(typical).size : size_of(value.type.dtype);
    std::array<std::vector<Node>, 3> args;
    for (std::size_t i = 0; i < 3 && value.args[i] != none; ++i) {
      args[i] = registers_of(value.args[i], size);
    }
    Parts result{{}, size};
    for (int part = 0; part < count_of(value.type.lanes, size); ++part) {
      Value one = value;
      one.type = register_type(value.type.dtype, size);
      for (std::size_t i = 0; i < 3 && !args[i].empty(); ++i)
        one.args[i] = args[i][args[i].size() > 1 ? part : 0].id();
      const bool is_mask_itself =
          value.op == Op::select && is_all(one.args[1], -1) && is_all(one.args[2], 0);
      result.registers.push_back(is_mask_itself ? Node(b, one.args[0]).make(Op::view, one.type)
                                                : Node(b, b.make(one)));
    }
    return result;
  }

  bool is_all(ValueId id, int byte) const {
    return b.is_constant(id) &&
           std::ranges::count(b.tree[id].bytes, static_cast<std::uint8_t>(byte)) == 16;
  }

  Parts split(const Value& value) {
    const int size = stored_size(value.type);
    const Type own = register_type(value.type.dtype, size);
    Parts result{{}, size};
    switch (value.op) {
      case Op::read:
        for (const VariableId id : variables_of(static_cast<VariableId>(value.number)))
          result.registers.emplace_back(b, b.read(id));
        return result;
      case Op::load:
        for (int i = 0; i < count_of(value.type.lanes, size); ++i) {
          const auto [base, offset] =
              part_address(value.args[0], value.args[1], value.number + 16 * i);
          result.registers.push_back(base.make(Op::load, own, mapped(value.args[1]), none, offset));
        }
        return result;
      case Op::splat: return splat((*this)[value.args[0]], value.type.lanes, size);
      case Op::convert:
        return resize(parts(value.args[0]), source[value.args[0]].type.dtype, value.type, size);
      case Op::shuffle: return shuffle(value);
      default: return lanewise(value);
    }
  }

  const std::vector<VariableId>& variables_of(VariableId id) {
    const Type type = source.variables[id].type;
    const int size = stored_size(type);
    return variable_parts(id, register_type(type.dtype, size), count_of(type.lanes, size));
  }

  ValueId define(ValueId id) override {
    const Value& value = source[id];
    if (value.op == Op::extract) {
      const Parts& from = parts(value.args[0]);
      const int per_register = 16 / from.size;
      return from.registers[value.number / per_register]
          .lane(static_cast<int>(value.number % per_register))
          .id();
    }
    if (value.op == Op::all) {
      const std::vector<Node>& masks = parts(value.args[0]).registers;
      return std::accumulate(masks.begin() + 1, masks.end(), masks[0], std::bit_and{})
          .make(Op::all, value.type)
          .id();
    }
    if (!value.type.is_vector()) return Rewriter::define(id);
    parts_.insert_or_assign(id, split(value));
    return none;
  }

  void rewrite(const Statement& statement) override {
    const auto is_vector = [&](ValueId id) { return source[id].type.is_vector(); };
    if (const auto* s = std::get_if<Assign>(&statement.what); s != nullptr && is_vector(s->value)) {
      const Parts value = sized(s->value, stored_size(source[s->value].type));
      for (std::size_t i = 0; i < value.registers.size(); ++i)
        b.add(Assign{variables_of(s->variable)[i], value.registers[i].id()});
    } else if (const auto* put = std::get_if<Store>(&statement.what);
               put != nullptr && is_vector(put->value)) {
      const std::vector<Node> registers = parts(put->value).registers;
      for (int i = 0; i < std::ssize(registers); ++i) {
        const auto [base, offset] = part_address(put->address, put->index, put->offset + 16 * i);
        b.add(Store{base.id(), mapped(put->index), registers[i].id(), offset, put->lane_size});
      }
    } else if (const auto* ret = std::get_if<Return>(&statement.what);
               ret != nullptr && is_vector(ret->values[0])) {
      Return whole;
      for (const Node part : parts(ret->values[0]).registers) whole.values.push_back(part.id());
      b.add(std::move(whole));
    } else {
      Rewriter::rewrite(statement);
    }
  }

  std::unordered_map<ValueId, Parts> parts_;
};

}  // namespace

Tree split_vectors(const Tree& tree) { return Splitter(tree).run(); }

}  // namespace synth::transform

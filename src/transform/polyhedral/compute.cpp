#include "transform/polyhedral/compute.hpp"
#include "transform/polyhedral/loops.hpp"
#include "transform/unaligned.hpp"
#include "transform/values.hpp"

namespace synth::transform::polyhedral {
namespace {

/// Copies an action for one point, or for neighbouring ones in the lanes of vectors.
class Instance {
 public:
  using Load = std::function<Node(int use)>;
  using Save = std::function<void(int use, Node value)>;

  Instance(const Tile& tile, const Action& action, int lanes, Load load, Save save)
      : tile_(tile),
        action_(action),
        lanes_(lanes),
        load_(std::move(load)),
        save_(std::move(save)),
        variables_(tile.totals) {}

  void run(const std::vector<Node>& indices) {
    for (std::size_t i = 0; i < indices.size(); ++i)
      values_.emplace(action_.indices[i], indices[i].as(DType::int64));
    for (const ValueId id : action_.borrowed) define(id);
    for (const Statement* statement : action_.body) copy(*statement);
  }

 private:
  Node value(ValueId id) const {
    const auto found = values_.find(id);
    return found != values_.end() ? found->second : tile_.outer(id).splat(lanes_);
  }
  void save(int use, Node saved) const { save_(use, storable(saved)); }

  void define(ValueId id) {
    if (!action_.needed.contains(id)) return;
    Value copy = tile_.source[id];
    if (action_.loads.contains(id)) {
      values_.emplace(id, load_(action_.loads.at(id)).as(copy.type.dtype));
    } else if (copy.op == Op::read) {
      values_.emplace(id, *variables_.at(static_cast<VariableId>(copy.number)));
    } else {
      copy.type = {copy.type.dtype, lanes_};
      for (ValueId& arg : copy.args) arg = arg != none ? value(arg).id() : none;
      values_.emplace(id, Node(tile_.b, tile_.b.make(copy)));
    }
    if (action_.saves.contains(id)) save(action_.saves.at(id), value(id));
  }

  void copy(const Statement& statement) {
    tile_.b.where = statement.where;
    const auto* assign = std::get_if<Assign>(&statement.what);
    if (const auto* made = std::get_if<Define>(&statement.what)) {
      define(made->value);
    } else if (action_.stores.contains(&statement)) {
      save(action_.stores.at(&statement),
           value(assign != nullptr ? assign->value : std::get<StoreElement>(statement.what).value));
    } else if (assign != nullptr) {
      const auto [variable, is_new] =
          variables_.try_emplace(assign->variable, value(assign->value));
      if (!is_new) variable->second.set(value(assign->value));
    } else if (const auto* branch = std::get_if<If>(&statement.what)) {
      when(value(branch->condition), [&] { copy(branch->body); });
      if (branch->otherwise != none)
        when(~value(branch->condition), [&] { copy(branch->otherwise); });
    }
  }
  void copy(BlockId block) {
    for (const Statement& statement : tile_.source.blocks[block]) copy(statement);
  }

  const Tile& tile_;
  const Action& action_;
  const int lanes_;
  const Load load_;
  const Save save_;
  std::map<ValueId, Node> values_;
  std::map<VariableId, Cell> variables_;
};

/// A piece's uses, in the local store.
class Places {
 public:
  Places(const Tile& tile, int piece)
      : action(tile.plan.action_of(piece)), tile_(tile), piece_(piece) {}

  [[nodiscard]] int buffer(int use) const { return tile_.task.buffer_of(piece_, use); }
  [[nodiscard]] DType dtype(int use) const {
    return tile_.plan.model->nest.arrays[action.uses[use].array].dtype;
  }
  /// In bytes, for each 1 of the index at that position, which may be none.
  [[nodiscard]] std::int64_t stride(int use, int index) const {
    return index != none ? offset(use).factor_of(action.indices[index]) : 0;
  }

  [[nodiscard]] Node address(int use, const std::vector<Node>& indices) const {
    LinearSum own = offset(use);
    for (const ValueId index : action.indices) own.terms.erase(index);
    Node sum = tile_.bases[buffer(use)];
    for (const auto& [id, factor] : own.terms)
      sum = sum + tile_.outer(id).as(DType::int32) * factor;
    for (int i = 0; i < std::ssize(indices); ++i) sum = sum + indices[i] * stride(use, i);
    return sum + own.constant;
  }

  [[nodiscard]] Node load(int use, Node address, int lanes) const {
    const InSpace own(tile_.b, tile_.spaces[buffer(use)]);
    return address.make(Op::element, {dtype(use), lanes}, address.like(0).id());
  }
  void store(int use, Node address, Node value) const {
    const InSpace own(tile_.b, tile_.spaces[buffer(use)]);
    tile_.b.add(StoreElement{address.id(), address.like(0).id(), value.id(), Access::direct});
  }

  const Action& action;

 private:
  [[nodiscard]] LinearSum offset(int use) const {
    return tile_.task.buffers[buffer(use)].offset_of(action.uses[use]);
  }

  const Tile& tile_;
  const int piece_;
};

/// Unroll-and-jam. A block at an edge is computed whole, and only its points inside are stored.
class BlockWriter {
 public:
  BlockWriter(const Tile& tile, int piece, const RegisterTile& shape, const LoopWriter& writer)
      : tile_(tile), shape_(shape), places_(tile, piece) {
    for (const auto& [low, high] : shape.bounds) {
      lows_.push_back(writer.number(low));
      ends_.push_back(writer.number(high) + 1);
    }
    at_ = lows_;
  }

  void write(int index = 0) {
    if (index == std::ssize(at_)) return write_columns();
    if (index == shape_.along || index == shape_.across) return write(index + 1);
    count_to(ends_[index] - lows_[index], {.step = index == shape_.down ? shape_.rows : 1},
             [&](Node done, Loop& /*loop*/) {
               at_[index] = lows_[index] + done;
               write(index + 1);
             });
  }

 private:
  static constexpr int depth = 4;  // steps in one trip

  void write_columns() {
    const int across = shape_.across;
    if (across == none) return write_block();
    at_[across] = lows_[across];
    const int size = size_of(places_.dtype(shape_.use));
    const Node skew = places_.address(shape_.use, at_) & (shape_.lanes * size - 1);
    const Node first = lows_[across] - skew.apply(Op::floor_div, skew.like(size));
    count_to(ends_[across] - first, {.step = shape_.columns * shape_.lanes},
             [&](Node done, Loop& /*loop*/) {
               at_[across] = first + done;
               write_block();
             });
  }

  void each_register(const auto& visit) const {
    for (int column = 0; column < shape_.columns; ++column) {
      for (int row = 0; row < shape_.rows; ++row)
        visit(row, column * shape_.lanes, column * shape_.rows + row);
    }
  }

  [[nodiscard]] std::int64_t offset(int use, int row, int column) const {
    return row * places_.stride(use, shape_.down) + column * places_.stride(use, shape_.across);
  }
  /// Later passes then see each address as one of these and a constant.
  static Node opaque(Node address) { return *Cell(address); }

  [[nodiscard]] std::vector<Node> indices(int row, int column, Node along) const {
    std::vector<Node> all = at_;
    all[shape_.along] = along;
    for (Node& index : all) index = index.splat(shape_.lanes);
    if (shape_.down != none) all[shape_.down] = all[shape_.down] + row;
    if (shape_.across != none) all[shape_.across] = all[shape_.across] + column;
    if (shape_.lanes > 1) all[shape_.across] = all[shape_.across] + all[0].lane_numbers();
    return all;
  }

  void write_block() {
    const int use = shape_.use;
    const Node result = opaque(places_.address(use, at_));
    totals_.clear();
    each_register([&](int row, int column, int /*number*/) {
      totals_.emplace_back(places_.load(use, result + offset(use, row, column), shape_.lanes));
    });
    const Node count = ends_[shape_.along] - lows_[shape_.along];
    write_steps(lows_[shape_.along], count & -depth, depth);
    write_steps(lows_[shape_.along] + (count & -depth), count & (depth - 1), 1);
    Node is_whole = Node::of(tile_.b, DType::boolean, 1);
    for (const auto& [index, extent] :
         {std::pair(shape_.down, shape_.rows), {shape_.across, shape_.columns * shape_.lanes}}) {
      if (index != none)
        is_whole = is_whole & (at_[index] >= lows_[index]) & (at_[index] + extent <= ends_[index]);
    }
    for (const bool is_masked : {false, true})
      when(is_masked ? ~is_whole : is_whole, [&] { store_totals(opaque(result), is_masked); });
  }

  void store_totals(Node result, bool is_masked) {
    const std::vector<Node> given = at_;
    // This keeps the masks out of the loops.
    for (Node& index : at_) index = opaque(index);
    each_register([&](int row, int column, int number) {
      const Node address = result + offset(shape_.use, row, column);
      const std::vector<Node> own = indices(row, column, at_[0]);
      Node value = *totals_[number];
      for (const int index : {shape_.down, shape_.across}) {
        if (!is_masked || index == none) continue;
        const Node extent = (ends_[index] - lows_[index]).splat(shape_.lanes).as_unsigned();
        value = ((own[index] - lows_[index].splat(shape_.lanes)).as_unsigned() < extent)
                    .select(value, places_.load(shape_.use, address, shape_.lanes));
      }
      places_.store(shape_.use, address, value);
    });
    at_ = given;
  }

  /// One element in every lane. A quadword's address needs no low bits, so `start` alone tells the
  /// shuffle while the steps are whole quadwords.
  [[nodiscard]] Node spread(int use, Node address, Node start) const {
    const int size = size_of(places_.dtype(use));
    if (shape_.lanes * size != 16) return places_.load(use, address, 1).splat(shape_.lanes);
    const Node skew = skew_of(start);
    const Node bytes = places_.load(use, address, shape_.lanes).view(DType::uint8);
    const Node control = skew | (skew.lane_numbers() & (size - 1));
    return permute_bytes(bytes, bytes, control).view(places_.dtype(use));
  }

  void write_steps(Node first, Node count, int steps) {
    std::vector<Node> at = at_;
    at[shape_.along] = first;
    std::map<std::pair<int, std::int64_t>, Node> starts;  // by use, and by offset in a quadword
    for (int use = 0; use < std::ssize(places_.action.uses); ++use) {
      for (int step = 0; step < steps; ++step) {
        const std::int64_t skew = step * places_.stride(use, shape_.along) & 15;
        if (!starts.contains({use, skew}))
          starts.emplace(std::pair(use, skew), opaque(places_.address(use, at) + skew));
      }
    }
    count_to(
        count, {.step = steps, .is_brief = shape_.rows * shape_.columns > 16},
        [&](Node done, Loop& /*loop*/) {
          for (int step = 0; step < steps; ++step) {
            each_register([&](int row, int column, int number) {
              const auto load = [&](int use) {
                if (places_.buffer(use) == places_.buffer(shape_.use)) return *totals_[number];
                const std::int64_t stride = places_.stride(use, shape_.along);
                const Node start = starts.at({use, step * stride & 15});
                const std::int64_t further = (step * stride & -16) + offset(use, row, column);
                const Node address = start + done * stride + further;
                if (shape_.lanes == 1 || places_.stride(use, shape_.across) != 0)
                  return places_.load(use, address, shape_.lanes);
                return spread(use, address,
                              steps * stride % 16 == 0 ? start + (further & 15)
                                                       : start + done * stride + (further & 15));
              };
              Instance(tile_, places_.action, shape_.lanes, load, [&](int /*use*/, Node value) {
                totals_[number].set(value);
              }).run(indices(row, column, first + done + step));
            });
          }
        });
  }

  const Tile& tile_;
  const RegisterTile& shape_;
  const Places places_;
  std::vector<Node> lows_, ends_, at_;  // by index
  std::vector<Cell> totals_;
};

}  // namespace

void compute(const Tile& tile) {
  LoopWriter writer(tile.b, DType::int32, tile.outer, tile.coordinates);
  const auto run_point = [&](int piece, const std::vector<Node>& indices) {
    const Places places(tile, piece);
    Instance(
        tile, places.action, 1,
        [&](int use) { return places.load(use, places.address(use, indices), 1); },
        [&](int use, Node value) { places.store(use, places.address(use, indices), value); })
        .run(indices);
  };
  for (const Sweep& sweep : tile.task.sweeps) {
    tile.b.where = tile.plan.action_of(sweep.pieces[0]).where();
    const Node is_box = sweep.tile ? writer.truth(sweep.tile->applies.value())
                                   : Node::of(tile.b, DType::boolean, 0);
    when(is_box, [&] { BlockWriter(tile, sweep.pieces[0], sweep.tile.value(), writer).write(); });
    if (sweep.code)
      when(~is_box, [&] { writer.write(sweep.code.value(), run_point, sweep.vector_depth); });
  }
}

}  // namespace synth::transform::polyhedral

#include "transform/polyhedral/driver.hpp"

#include "transform/dma.hpp"
#include "transform/polyhedral/argument.hpp"
#include "transform/polyhedral/compute.hpp"
#include "transform/polyhedral/loops.hpp"
#include "transform/polyhedral/routine.hpp"
#include "transform/values.hpp"

namespace synth::transform::polyhedral {
namespace {

constexpr int first_tag = 30, most_coordinates = 16;

/// What lasts from call to call is in the local store, a quadword each, and leaves the registers to
/// the loops. Only one task has a tile waiting at a time.
enum Slot : int {
  waiting_task,
  last_tag,
  halves,
  fetched,
  first_coordinate,
  first_total = first_coordinate + most_coordinates
};

struct Context {
  const Tree& source;
  const Plan& plan;
  const Transfers& transfers;
  Node room;
  Outside outside;

  [[nodiscard]] Builder& b() const { return room.builder(); }
  [[nodiscard]] Node address_of(int slot) const {
    return room + (((plan.bytes + 15) & -16) + 16 * slot);
  }
  [[nodiscard]] Node get(int slot, DType dtype = DType::int32) const {
    const DType stored = stored_dtype(dtype);
    return load(address_of(slot), {stored, 16 / size_of(stored)}).lane(0).as(dtype);
  }
  void set(int slot, Node value) const {
    store(address_of(slot), storable(value).splat(16 / size_of(value.dtype())));
  }
  /// `visit` gets the variable, its slot and its type.
  void each_total(const auto& visit) const {
    int slot = first_total;
    for (const auto& total : plan.model->nest.reductions)
      visit(total.first, slot++, source.variables[total.first].type.dtype);
  }
};

/// One half of a buffer, for one tile.
class Box {
 public:
  Box(const Context& context, const Buffer& buffer, const std::vector<Node>& coordinates, Node half)
      : context_(context),
        buffer_(buffer),
        array_(context.plan.array_of(buffer)),
        writer_(context.b(), DType::int32, context.outside.value, coordinates),
        local_(context.room + half.select(context.room.like(buffer.places[1]),
                                          context.room.like(buffer.places[0]))) {
    for (const isl::ast_expr& each : buffer.origin) {
      const Node own = writer_.number(each);
      origin.push_back(array_.is_scalar() ? own : own.max(own.like(0)));
    }
    origin.back() = origin.back() & -array_.lanes();
  }

  /// Where element 0 would be.
  [[nodiscard]] Node base() const {
    Node sum = local_;
    for (int axis = 0; axis < array_.rank; ++axis) sum = sum - origin[axis] * buffer_.strides[axis];
    return sum;
  }

  void fetch(Node tag) {
    if (buffer_.is_exact) return move(spu::MFC_GET, buffer_.gets.value(), tag);
    const Argument far = argument();
    const Node end = (far.address.as(DType::int32) + far.pitch(-1) + 15) & -16;
    each_plane([&](const Rows& rows, Node number) {
      const int each = array_.rank > 1 ? 16 * buffer_.sizes.end()[-2] : 0;
      context_.transfers.fetch(rows, local_ + buffer_.list_offset + number * each, end, tag);
    });
  }
  void align() const {
    each_plane([&](const Rows& rows, Node /*number*/) {
      context_.transfers.align(rows, array_.rank > 1 ? buffer_.strides.end()[-2] : 0);
    });
  }
  void put(Node tag) {
    each_plane([&](const Rows& rows, Node /*number*/) { context_.transfers.misalign(rows); });
    move(spu::MFC_PUT, buffer_.puts.value(), tag);
  }

  std::vector<Node> origin;

 private:
  [[nodiscard]] Argument argument() const { return {context_.b(), array_, context_.source}; }
  [[nodiscard]] Node high() const { return high_word(argument().address); }
  [[nodiscard]] Node low(const std::vector<Node>& element) const {
    const Argument far = argument();
    Node sum = far.address.as(DType::int32);
    for (int axis = 0; axis < array_.rank; ++axis) sum = sum + element[axis] * far.pitch(axis);
    return sum;
  }

  /// `visit` gets the rows that lie inside the array, and the plane's number in the buffer.
  void each_plane(const std::function<void(const Rows&, Node)>& visit) const {
    const Argument far = argument();
    const auto count = [&](int axis) {
      return (far.extents[axis] - origin[axis]).min(local_.like(buffer_.sizes[axis]));
    };
    const std::function<void(int, Node, Node, Node)> walk = [&](int axis, Node local, Node start,
                                                                Node number) {
      if (axis < array_.rank - 2) {
        return count_to(count(axis), {}, [&](Node at, Loop& /*loop*/) {
          walk(axis + 1, local + at * buffer_.strides[axis], start + at * far.pitch(axis),
               number * buffer_.sizes[axis] + at);
        });
      }
      const bool is_row = array_.rank == 1;
      visit({local, high(), start, is_row ? local.like(0) : far.pitch(axis),
             is_row ? local.like(1) : count(axis), buffer_.sizes.back() * far.size},
            number);
    };
    walk(0, local_, low(origin), local_.like(0));
  }

  void move(int opcode, const isl::ast_node& elements, Node tag) {
    writer_.write_runs(elements, array_.rank, [&](const std::vector<Node>& first, Node count) {
      std::vector<Node> row = first;
      row.back() = origin.back();
      Node local = base() + (low(row) & 15);
      for (int axis = 0; axis < array_.rank; ++axis)
        local = local + first[axis] * buffer_.strides[axis];
      const Node bytes = count * size_of(array_.dtype);
      const Node skew = local & 15;
      if (opcode == spu::MFC_PUT || !buffer_.has_one_run)
        return context_.transfers.move(opcode, local, high(), low(first), bytes, tag);
      dma(tag.like(opcode), local - skew, high(), low(first) - skew, (skew + bytes + 15) & -16,
          tag);
    });
  }

  const Context& context_;
  const Buffer& buffer_;
  const Array& array_;
  LoopWriter writer_;
  Node local_;
};

/// Starts the gets of a new tile, if there is one, and then computes the tile that was waiting. A
/// buffer that the two have in common stays as it is.
class Step {
 public:
  Step(const Context& context, int number, const std::vector<Node>& arguments)
      : context_(context),
        task_(context.plan.tasks[number]),
        has_next_(arguments[0] > 0),
        had_last_(context.get(waiting_task).is(number)),
        next_(arguments.begin() + 1, arguments.end()),
        tag_(context.get(last_tag) ^ 1),
        halves_(context.get(halves)),
        changed_(tag_.like(0)) {
    for (int depth = 0; depth < std::ssize(next_); ++depth) {
      last_.push_back(context.get(first_coordinate + depth));
      context.set(first_coordinate + depth, next_[depth]);
    }
    each_moved([&](int i, const Buffer& /*buffer*/) {
      changed_ =
          changed_ | (has_next_ & had_last_ & stays(i)).select(tag_.like(0), tag_.like(bit_of(i)));
    });
    context.set(waiting_task, has_next_.select(tag_.like(number), tag_.like(none)));
    context.set(last_tag, tag_);
    context.set(halves, halves_ ^ changed_);
  }

  void write() {
    wait_for_tags(tag_.like(1).apply(Op::shl, tag_ ^ 1));
    when(has_next_, [&] {
      // The puts of the last step may still be reading the buffers.
      const Node zero = tag_.like(0);
      dma(tag_.like(spu::MFC_GET + spu::MFC_BARRIER), zero, zero, zero, zero, tag_);
      each_moved([&](int i, const Buffer& buffer) {
        if (buffer.reads) when(has(changed_, i), [&] { box(i, true).fetch(tag_); });
      });
    });
    when(had_last_, [&] { finish_last(); });
    context_.set(fetched, context_.get(halves) ^ halves_);
    when(~has_next_, [&] { wait_for_tags(tag_.like(std::int64_t{3} << first_tag)); });
  }

 private:
  /// A scalar's buffer has none.
  [[nodiscard]] int bit_of(int i) const { return i < task_.scalars ? 0 : 1 << (i - task_.scalars); }
  [[nodiscard]] Node has(Node mask, int i) const { return ~(mask & bit_of(i)).is(0); }

  void each_moved(const std::function<void(int, const Buffer&)>& visit) const {
    for (int i = task_.scalars; i < std::ssize(task_.buffers); ++i) visit(i, task_.buffers[i]);
  }

  [[nodiscard]] Box box(int i, bool is_next) const {
    const Node half = has(halves_, i);
    return {context_, task_.buffers[i], is_next ? next_ : last_, is_next ? ~half : half};
  }

  [[nodiscard]] Node stays(int i) const {
    const Buffer& buffer = task_.buffers[i];
    const std::vector<Node> next = buffer.is_exact ? next_ : box(i, true).origin;
    const std::vector<Node> last = buffer.is_exact ? last_ : box(i, false).origin;
    Node same = has_next_.like(1);
    for (std::size_t at = 0; at < (buffer.is_exact ? buffer.key : next.size()); ++at)
      same = same & next[at].is(last[at]);
    return same;
  }

  void finish_last() {
    Builder& b = context_.b();
    const Where outer = b.where;
    each_moved([&](int i, const Buffer& buffer) {
      if (buffer.reads) when(has(context_.get(fetched), i), [&] { box(i, false).align(); });
    });
    Tile tile{b, context_.source, context_.plan, task_, context_.outside.value, last_};
    for (int i = 0; i < std::ssize(task_.buffers); ++i) {
      tile.bases.push_back(*Cell(box(i, false).base()));
      tile.spaces.push_back(b.tree.add_space({context_.plan.array_of(task_.buffers[i]).name}));
    }
    context_.each_total([&](VariableId id, int slot, DType dtype) {
      tile.totals.emplace(id, context_.get(slot, dtype));
    });
    compute(tile);
    b.where = outer;
    context_.each_total(
        [&](VariableId id, int slot, DType /*dtype*/) { context_.set(slot, *tile.totals.at(id)); });
    each_moved([&](int i, const Buffer& buffer) {
      if (buffer.writes) when(has(changed_, i), [&] { box(i, false).put(tag_ ^ 1); });
    });
  }

  const Context& context_;
  const Task& task_;
  const Node has_next_, had_last_;
  std::vector<Node> next_, last_;  // coordinates
  const Node tag_, halves_;
  Node changed_;  // a bit for each buffer that moves
};

class Driver {
 public:
  explicit Driver(const Context& context) : context_(context), b_(context.b()) {
    for (int number = 0; number < std::ssize(context.plan.tasks); ++number) {
      steps_.emplace_back(b_, 1 + context.plan.tasks[number].path.size(),
                          [&](const std::vector<Node>& arguments) {
                            context.outside.enter();
                            Step(context, number, arguments).write();
                          });
    }
  }

  void write() {
    context_.outside.enter();
    context_.set(waiting_task, context_.room.like(none));
    context_.set(last_tag, context_.room.like(first_tag));
    write(context_.plan.root, {});
  }

 private:
  void drain(const Part& part) {
    for (const Part& child : part.children) drain(child);
    if (part.task == none) return;
    const std::vector<Node> nothing(1 + part.path.size(), context_.room.like(0));
    when(context_.get(waiting_task).is(part.task), [&] { steps_[part.task](nothing); });
  }

  void write_inside(const Part& part, std::vector<Node> coordinates) {
    for (const Part& child : part.children) {
      write(child, coordinates);
      if (part.children.size() > 1 && in_phase_) drain(child);
    }
    if (part.task == none) return;
    coordinates.insert(coordinates.begin(), context_.room.like(1));
    steps_[part.task](coordinates);
    if (!context_.plan.tasks[part.task].is_pipelined) drain(part);
  }

  void write(const Part& part, const std::vector<Node>& outer) {
    const Node rank = worker_rank(b_);
    const Node workers = worker_count(b_);
    const Cell until_turn(rank);
    in_phase_ |= part.is_phase;
    LoopWriter(b_, DType::int32, context_.outside.value, outer)
        .write(part.code.value(), [&](int /*statement*/, const std::vector<Node>& own) {
          std::vector<Node> coordinates = outer;
          coordinates.insert(coordinates.end(), own.begin(), own.end());
          if (!part.is_phase) return write_inside(part, coordinates);
          when((*until_turn).is(0), [&] {
            write_inside(part, coordinates);
            until_turn.set(workers);
          });
          until_turn.set(*until_turn - 1);
        });
    if (!part.is_phase) return;
    in_phase_ = false;
    drain(part);
    if (&part != &context_.plan.root) b_.add(Barrier{-1});
  }

  const Context& context_;
  Builder& b_;
  std::vector<Routine> steps_;
  bool in_phase_ = false;
};

}  // namespace

int bytes_for(const Plan& plan) {
  return plan.bytes + 16 * (1 + first_total + static_cast<int>(plan.model->nest.reductions.size()));
}

std::function<void()> add_driver(const Tree& source, const Plan& plan, const Transfers& transfers,
                                 Node room, const Outside& outside) {
  const Context context{source, plan, transfers, room, outside};
  Driver driver(context);
  const Routine whole(context.b(), 0,
                      [&](const std::vector<Node>& /*nothing*/) { driver.write(); });
  // A parallel loop with one trip for each SPU combines their totals.
  return [context, whole] {
    const Outside& around = context.outside;
    Loop each{.parallel = true};
    for (const auto& [id, op] : context.plan.model->nest.reductions)
      each.reductions.push_back({around.variable(id).id(), op});
    if (each.reductions.empty()) return whole({});
    count_to(worker_count(context.b()), each, [&](Node /*index*/, Loop& /*loop*/) {
      context.each_total([&](VariableId id, int slot, DType /*dtype*/) {
        context.set(slot, *around.variable(id));
      });
      whole({});
      context.each_total([&](VariableId id, int slot, DType dtype) {
        around.variable(id).set(context.get(slot, dtype));
      });
    });
  };
}

}  // namespace synth::transform::polyhedral

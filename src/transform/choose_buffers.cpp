// for i in begin..end:     ->   for each buffer of a and b:
//   a[i] = c[b[i]]                for k in that: a's buffer[k] = c[b's buffer[k]]
#include <algorithm>
#include <bit>
#include <memory>

#include "kernel/allocator.hpp"
#include "synth/isa/spu.hpp"
#include "transform/buffer_choice.hpp"
#include "transform/passes.hpp"
#include "transform/rewriter.hpp"

namespace synth::transform {
namespace {

using Use = BufferChoice::Use;

constexpr int widest_halo = 256;

class BufferChooser : public Rewriter {
 public:
  BufferChooser(const Tree& tree, Options options)
      : Rewriter(tree), buffered_(options.buffered), code_size_(options.code_size) {}

 private:
  /// References that are near enough to share a buffer.
  struct Group {
    const Reference* lowest;
    std::vector<const Reference*> members;
  };
  struct Place {
    Node buffer;
    Node index;
    Space space;
  };

  void rewrite(const Statement& statement) override {
    if (const auto found = places_.find(&statement); found != places_.end()) {
      const auto [buffer, index, space] = found->second;
      b.space = space;
      return b.add(StoreElement{buffer.id(), index.id(),
                                mapped(std::get<StoreElement>(statement.what).value),
                                Access::direct});
    }
    const auto* s = std::get_if<For>(&statement.what);
    if (choice_ || s == nullptr || !source.loops[s->loop].chooses_buffers)
      return Rewriter::rewrite(statement);
    choice_ = std::make_unique<BufferChoice>(source, statement, buffered_);
    choice_->explain(b.tree);
    choice_->require_disjoint(b.tree.signature);
    Rewriter::rewrite(statement);
    choice_.reset();
  }

  ValueId define(ValueId id) override {
    const auto found = loads_.find(id);
    if (found == loads_.end()) return Rewriter::define(id);
    const auto [buffer, index, space] = places_.at(found->second);
    b.space = space;
    return buffer.make(Op::element, source[id].type, index.id()).id();
  }

  [[nodiscard]] std::vector<Group> find_groups(const Loop& loop) const {
    std::vector<const Reference*> streamed;
    for (const Use& use : choice_->uses) {
      if (use.loop == &loop && use.obstacle.empty()) streamed.push_back(&use.reference);
    }
    std::ranges::stable_sort(streamed, {}, [](const Reference* own) { return own->rest.constant; });
    std::vector<Group> groups;
    for (const Reference* own : streamed) {
      const auto near = std::ranges::find_if(groups, [&](const Group& group) {
        return own->statement->space == group.lowest->statement->space &&
               own->distance_from(*group.lowest).value_or(widest_halo) < widest_halo;
      });
      (near != groups.end() ? *near : groups.emplace_back(Group{own, {}})).members.push_back(own);
    }
    return groups;
  }

  /// In elements. An outer loop leaves most of the room to the inner ones.
  [[nodiscard]] int buffer_length(const Loop& loop, const std::vector<Group>& groups) const {
    constexpr std::int64_t most = 96 << 10, shortest = 16;
    const bool is_outer = std::ranges::any_of(choice_->uses, [&](const Use& use) {
      return use.obstacle.empty() && use.loop->body > loop.body;
    });
    const bool has_cache = std::ranges::any_of(source.spaces, &SpaceInfo::is_cached);
    const std::int64_t left = room_left(b.tree) - code_size_ - (has_cache ? cache_size(source) : 0);
    const std::int64_t room = std::min(most, left * (has_cache ? 3 : 1) / 4) / (is_outer ? 12 : 1);
    std::int64_t bytes = 0;
    int widest = 1;
    for (const Group& group : groups) {
      bytes += 2 * group.lowest->size();
      widest = std::max(widest, group.lowest->size());
    }
    const auto length =
        std::bit_floor(static_cast<std::uint64_t>(std::max(room / bytes, shortest)));
    return static_cast<int>(std::min<std::uint64_t>(length, spu::max_dma_size / widest));
  }

  Streamed add_stream(const Group& group, Node start) {
    Streamed stream{.array_address = start.id(),
                    .dtype = group.lowest->type.dtype,
                    .buffer_address = b.declare({Op::buffer_address, {DType::int32}}),
                    .aligned = false,
                    .double_buffered = true,
                    .save = false,
                    .fetch = false};
    for (const Reference* own : group.members) {
      stream.save |= own->is_store;
      stream.fetch |= !own->is_store || own->is_conditional;
      stream.halo = static_cast<int>(own->distance_from(*group.lowest).value()) / own->size();
    }
    return stream;
  }

  void loop(const Loop& loop) override {
    const std::vector<Group> groups = choice_ ? find_groups(loop) : std::vector<Group>();
    if (groups.empty()) return Rewriter::loop(loop);
    const Affine affine = affine_in(loop);
    const Node begin = (*this)[loop.begin];
    std::vector<Node> starts;
    starts.reserve(groups.size());
    for (const Group& group : groups) starts.push_back(group.lowest->address_at(affine, begin));
    const Loop buffers{.step = buffer_length(loop, groups),
                       .stop = Cell(Node::of(b, DType::boolean, 0)).id()};
    // The subscripts have been checked, so the count is at most an array's extent.
    const Node count = ((*this)[loop.end] - begin).max(begin.like(0)).as(DType::int32);
    count_to(count, buffers, [&](Node first, Loop& outer) {
      outer.buffer_extent = b.declare({Op::buffer_extent, first.type()});
      for (std::size_t i = 0; i < groups.size(); ++i)
        outer.streams.push_back(add_stream(groups[i], starts[i]));
      const Loop elements{
          .unroll = loop.unroll, .simd = loop.simd, .reorders_floats = loop.reorders_floats};
      count_to({b, outer.buffer_extent}, elements, [&](Node index, Loop& /*inner*/) {
        replace(loop.index, begin + (first + index).as(begin.dtype()));
        for (std::size_t i = 0; i < groups.size(); ++i)
          place(groups[i], {b, outer.streams[i].buffer_address}, index);
        copy(loop.body);
      });
    });
  }

  void place(const Group& group, Node buffer, Node index) {
    const Space space = b.tree.add_space({source.space(group.lowest->statement->space).name});
    for (const Reference* own : group.members) {
      const std::int64_t ahead = own->distance_from(*group.lowest).value() / own->size();
      places_.insert_or_assign(own->statement, Place{buffer, index + ahead, space});
      if (!own->is_store) loads_[own->value] = own->statement;
    }
  }

  const bool buffered_;
  const std::int64_t code_size_;
  std::unique_ptr<BufferChoice> choice_;
  std::map<const Statement*, Place> places_;
  std::map<ValueId, const Statement*> loads_;
};

}  // namespace

Tree choose_buffers(const Tree& tree, Options options) {
  Tree result = BufferChooser(tree, options).run();
  remove_unused(result);
  return result;
}

}  // namespace synth::transform

// for i in begin..end:     ->   for each buffer of a and b:
//   a[i] = c[b[i]]                for k in that: a's buffer[k] = c[b's buffer[k]]
//
// A subscript of main memory that moves by one element becomes a stream. A buffer and the cache do
// not see each other's changes, so an array that the loop writes is in one of them alone.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

#include "kernel/allocator.hpp"
#include "synth/isa/spu.hpp"
#include "transform/passes.hpp"
#include "transform/references.hpp"
#include "transform/rewriter.hpp"

namespace synth::transform {
namespace {

constexpr int most_streams = 16, widest_halo = 256, fewest_trips = 16;

struct Use {
  Reference reference;
  const Loop* loop;      // null in a subroutine or a while loop, or for an atomic
  std::string obstacle;  // empty if it is streamed

  [[nodiscard]] Space space() const { return reference.statement->space; }
};

/// Decides for a loop that chooses buffers, with all that is inside it or called from it.
class Choice {
 public:
  Choice(const Tree& tree, const Statement& whole, bool buffered) : tree_(tree) {
    top_ = &tree.loops[std::get<For>(whole.what).loop];
    tree.walk(whole, [&](const Statement& statement) {
      if (const auto* s = std::get_if<For>(&statement.what))
        add_loop(tree.loops[s->loop], buffered);
    });
    const auto add_rest = [&](const Statement& statement) { add_other(statement); };
    tree.walk(whole, add_rest);
    for (const auto& [number, subroutine] : tree.callees(whole)) tree.walk(*subroutine, add_rest);
    for (const Use& use : uses) {
      if (use.reference.is_store) keep_together(use);
    }
  }

  /// Whether the result is the same if the two arrays are one.
  [[nodiscard]] bool may_be_identical(Space written, Space other) const {
    const auto without_root = [&](const Use& use) {
      LinearSum sum = use.reference.rest;
      std::erase_if(sum.terms, [&](const auto& term) {
        return tree_[term.first].op == Op::parameter &&
               tree_[term.first].number == tree_.space(use.space()).parameter;
      });
      return std::tuple(sum.terms, sum.constant, use.reference.size(), use.loop);
    };
    const Use& first = *std::ranges::find(uses, written, &Use::space);
    bool has_stored = false;
    return std::ranges::all_of(uses, [&](const Use& use) {
      if (use.space() != written && use.space() != other) return true;
      has_stored |= use.reference.is_store;
      return use.obstacle.empty() && without_root(use) == without_root(first) &&
             (use.space() == written || !has_stored);
    });
  }

  std::vector<Use> uses;

 private:
  [[nodiscard]] std::string obstacle_of(const Reference& own, const Loop& loop) const {
    const auto begin = tree_.uniform(loop.begin);
    const auto end = tree_.uniform(loop.end);
    if (!own.slope) return "its subscript is not a constant multiple of the loop's index";
    if (own.slope == 0) return "it stays in one place";
    if (!own.is_contiguous() || loop.step != 1) return "it does not move up by one element";
    if (loop.leaves_early) return "its loop can end a trip early";
    if (tree_.space(own.statement->space).parameter < none) return "its extent is not known to fit";
    if (begin && end && end->as<double>() - begin->as<double>() < fewest_trips)
      return "its loop is short";
    if (own.may_be_outside) return "it is under a condition, and may be outside the array";
    if (own.is_store && own.is_conditional && &loop != top_)
      return "other workers may own the elements that it passes by";
    return {};
  }

  void add_loop(const Loop& loop, bool buffered) {
    std::set<LinearSum::Terms> rows;
    for (Reference& own : find_references(tree_, loop)) {
      if (own.access != Access::remote) continue;
      std::string obstacle = buffered ? obstacle_of(own, loop) : "buffers are not in use";
      if (obstacle.empty() && rows.insert(own.rest.terms).second && rows.size() > most_streams)
        obstacle = "its loop has too many streams";
      seen_.insert(own.statement);
      uses.push_back({std::move(own), &loop, std::move(obstacle)});
    }
  }

  void add_other(const Statement& statement) {
    const auto* define = std::get_if<Define>(&statement.what);
    if (define != nullptr && tree_[define->value].op == Op::load_reserved) {
      const Value& value = tree_[define->value];
      uses.push_back(
          {{&statement, value.args[0], none, define->value, value.type, Access::direct, true},
           nullptr,
           "it is atomic"});
    }
    const auto own = Reference::of(tree_, statement);
    if (own && own->access == Access::remote && !seen_.contains(&statement))
      uses.push_back({*own, nullptr, "it is in a while loop or a subroutine"});
  }

  [[nodiscard]] bool encloses(const Loop& outer, const Loop& inner) const {
    bool found = false;
    tree_.walk(outer.body, [&](const Statement& statement) {
      found |= tree_.children(statement)[0] == inner.body;
    });
    return found;
  }

  void keep_together(const Use& store) {
    const Space space = store.space();
    const auto clash = [&](const Use& a, const Use& b) {
      if (a.loop == b.loop)
        return (a.reference.is_store || b.reference.is_store) &&
               a.reference.distance_from(b.reference) != 0;
      return encloses(*a.loop, *b.loop);
    };
    std::vector<Use*> own;
    for (Use& use : uses) {
      if (use.space() == space) own.push_back(&use);
    }
    const bool is_split =
        std::ranges::any_of(own, [](const Use* use) { return !use->obstacle.empty(); }) ||
        std::ranges::any_of(
            own, [&](const Use* use) { return clash(store, *use) || clash(*use, store); });
    for (Use* use : own) {
      if (is_split && use->obstacle.empty())
        use->obstacle = "the array is written, and reached in another way too";
    }
  }

  const Tree& tree_;
  const Loop* top_;
  std::set<const Statement*> seen_;
};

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

  void explain() {
    object::Signature& signature = b.tree.signature;
    for (const Use& use : choice_->uses) {
      if (use.reference.index != none && (buffered_ || source.space(use.space()).is_cached)) {
        const char* way = use.obstacle.empty()                  ? "is double-buffered"
                          : source.space(use.space()).is_cached ? "is cached: "
                                                                : "moves alone: ";
        b.tree.remark(use.reference.statement->where,
                      fmt::format("{} {}{}", use.reference.describe(source), way, use.obstacle));
      }
      const int written = source.space(use.space()).parameter;
      for (const Use& other : choice_->uses) {
        const int parameter = source.space(other.space()).parameter;
        const object::Signature::Pair pair = std::minmax(written, parameter);
        if (!use.reference.is_store || pair.first < 0 || written == parameter ||
            std::ranges::count(signature.disjoint, pair) != 0)
          continue;
        if (!choice_->may_be_identical(use.space(), other.space()))
          signature.disjoint.push_back(pair);
      }
    }
  }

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
    choice_ = std::make_unique<Choice>(source, statement, buffered_);
    explain();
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
    Streamed stream{start.id(),
                    group.lowest->type.dtype,
                    b.declare({Op::buffer_address, {DType::int32}}),
                    false,
                    true,
                    false,
                    false};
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
    const Affine affine(source, loop, [&](ValueId id) { return (*this)[id]; });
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
  std::unique_ptr<Choice> choice_;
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

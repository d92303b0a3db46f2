// A four-way cache of main memory in an SPU's own code, with one dirty bit for each byte.
//
// A tag is the low word of a line's address, with a segment in its seven spare bits: a number for
// the high word. One comparison looks at the four tags of a set. Lines come and go by atomic
// commands, so SPUs that write neighbouring bytes lose nothing, and no tag group is needed.
#include <fmt/core.h>

#include <bit>
#include <utility>

#include "kernel/allocator.hpp"
#include "transform/dma.hpp"
#include "transform/passes.hpp"
#include "transform/references.hpp"
#include "transform/rewriter.hpp"
#include "transform/values.hpp"

namespace synth::transform {
namespace {

constexpr int ways = 4, line = 128;
constexpr int stack_segment = 126;  // no tag has 127, so all ones mean an empty way
/// Arrays begin at the same set, unless each segment is moved on by some.
constexpr int segment_shift = 37 * line;
constexpr Type word{DType::int32}, words{DType::int32, 4};
enum : int { write_back_routine = 1 << 24, miss_routine, flush_routine };

bool is_cached(const Facts& facts, Access access, Space space) {
  return access == Access::remote && facts.space(space).is_cached;
}

class CacheExpander : public Rewriter {
 public:
  CacheExpander(const Tree& tree, bool writes)
      : Rewriter(tree),
        writes_(writes),
        sets_(tree.cache_sets),
        lines_(allocate(b, "the software cache", cache_size(tree))),
        dirty_(lines_ + ways * sets_ * line),
        tags_(dirty_ + ways * sets_ * 16),
        turns_(tags_ + sets_ * 16),
        log_(turns_ + sets_ * 16),
        highs_(log_ + ways * sets_ * 4),
        scratch_((highs_ + (128 * 4 + line - 1)) & -line),
        filled_(lines_.like(0)),
        slot_(lines_.like(0)),
        tag_(lines_.like(0)),
        high_(lines_.like(0)),
        line_space_(b.tree.add_space({"the cache's lines"})),
        tag_space_(b.tree.add_space({"its tags"})),
        dirty_space_(b.tree.add_space({"its dirty bits"})) {}

 private:
  /// Whether any bit is set, as a word.
  static Node any_of(Node bits) { return bits.native(spu::orx, DType::int32).lane(0); }
  Node set_of(Node address) const { return address.shift_in_zeros(3) & 16 * (sets_ - 1); }
  /// A slot counts the lines of one way, and then of the next.
  Node tag_place(Node slot) const {
    return tags_ + ((slot & (sets_ - 1)) << 4) +
           (slot.shift_in_zeros(std::countr_zero(unsigned(sets_))) << 2);
  }
  Node address_of(Node tag) const {
    const Node segment = tag & (line - 1);
    const Node low = ((tag & -line) - segment * segment_shift).as_unsigned();
    return (load(highs_ + segment * 4, word).as(DType::int64) << 32) | low.as(DType::int64);
  }

  void add_routine(int number, const char* place, auto body) {
    b.where = {place, 1};
    b.add(Subroutine{number, b.nested(body)});
  }

  /// A line that has been written in full needs no merging.
  void write_back() {
    const Node own = lines_ + *slot_ * line;
    const Node bits = load(dirty_ + *slot_ * 16, words);
    when(~any_of(bits).is(0), [&] {
      const Node address = address_of(load(tag_place(*slot_), word));
      const Node is_full = any_of(~bits).is(0);
      when(is_full, [&] { atomic_dma(spu::MFC_PUTLLUC, own, address); });
      when(~is_full, [&] {
        repeat_while(
            b,
            [&] {
              atomic_dma(spu::MFC_GETLLAR, scratch_, address);
              for (int at = 0; at < line; at += 16) {
                const Node mask = bits.view(DType::uint16)
                                      .lane(at / 16)
                                      .make(Op::native, words, none, none, spu::fsmb.index);
                store(scratch_,
                      load(scratch_, words, at)
                          .make(Op::native, words, load(own, words, at).id(), mask.id(),
                                spu::selb.index),
                      at);
              }
              return ~atomic_dma(spu::MFC_PUTLLC, scratch_, address).is(0);
            },
            [] {});
      });
      store(dirty_ + *slot_ * 16, bits.like(0));
    });
  }

  /// The ways of a set take turns. The log lists the slots in use, so that a flush is quick.
  void miss() {
    const Node tag = *tag_;
    const Node turn = load(turns_ + set_of(tag), words) + 1;
    store(turns_ + set_of(tag), turn);
    const Node slot = (turn.lane(0) & (ways - 1)) * sets_ + (set_of(tag) >> 4);
    slot_.set(slot);
    when(load(tag_place(slot), word).is(-1), [&] {
      store(log_ + *filled_ * 4, slot);
      filled_.set(*filled_ + 1);
    });
    if (writes_) b.add(Call{write_back_routine});
    store(tag_place(slot), tag);
    store(highs_ + (tag & (line - 1)) * 4, *high_);
    atomic_dma(spu::MFC_GETLLAR, lines_ + slot * line, address_of(tag));
    tag_.set(lines_ + (slot & -sets_) * line);
  }

  void flush() {
    repeat_while(
        b, [&] { return *filled_ > 0; },
        [&] {
          filled_.set(*filled_ - 1);
          slot_.set(load(log_ + *filled_ * 4, word));
          if (writes_) b.add(Call{write_back_routine});
          store(tag_place(*slot_), lines_.like(-1));
        });
  }

  void fill(Node from, int bytes, int value) {
    count_to(from.like(bytes), {.step = 16, .unroll = 8, .is_brief = true},
             [&](Node at, Loop& /*loop*/) { store(from + at, from.like(value).splat(4)); });
  }

  /// Arguments that overlap have one high word, and so one segment.
  void find_segments() {
    const auto& parameters = source.signature.parameters;
    std::vector<std::pair<Node, Node>> earlier;
    for (const SpaceInfo& space : source.spaces) {
      if (!space.is_cached || space.parameter < 0) continue;
      const Node address = array_address(b, space.parameter);
      const Node high = high_word(address);
      Node segment = high.like(space.parameter);
      for (const auto& [other_high, other] : earlier)
        segment = high.is(other_high).select(other, segment);
      earlier.emplace_back(high, segment);
      segments_.emplace(space.parameter, segment);
      Node size = high.like(1);
      for (int axis = 0; axis < parameters[space.parameter].rank; ++axis)
        size = size * array_extent(b, space.parameter, axis);
      const Node room = ~address.as(DType::uint32) / size_of(parameters[space.parameter].dtype);
      b.check((size.as_unsigned() > room).as(DType::int64), address.like(1),
              fmt::format("array '{}' is cached, and so cannot exceed 4 GiB", space.name));
    }
  }

  void copy(BlockId block) override {
    if (block != 0) return Rewriter::copy(block);
    if (writes_)
      add_routine(write_back_routine, object::overhead::write_back, [&] { write_back(); });
    add_routine(flush_routine, object::overhead::write_back, [&] { flush(); });
    add_routine(miss_routine, object::overhead::lookup, [&] { miss(); });
    if (writes_) fill(dirty_, ways * sets_ * 16, 0);
    fill(tags_, 2 * sets_ * 16, -1);
    find_segments();
    Rewriter::copy(0);
    if (writes_ && !std::holds_alternative<Return>(source.blocks[0].back().what))
      b.add(Call{flush_routine});
  }

  /// Returns where the way begins that has the element's line, and the low bits of its address.
  std::pair<Node, Node> look_up(const Reference& own) {
    const int parameter = source.space(own.statement->space).parameter;
    const Node segment = parameter >= 0 ? segments_.at(parameter) : lines_.like(stack_segment);
    const Node base = (*this)[own.address];
    const Node address = base.as(DType::int32) + segment * segment_shift +
                         (*this)[own.index].as(DType::int32) * own.size();
    b.where = {object::overhead::lookup, 1};
    b.space = tag_space_;
    const Node tag =
        address.make(Op::native, word, segment.id(), address.like(line - 1).id(), spu::selb.index);
    const Node tags = tags_.make(Op::load, words, set_of(address).id());
    const Node begins = lines_.splat(ways) + tags.lane_numbers() * (sets_ * line);
    const Node found = any_of(tags.is(tag.splat(ways)).select(begins, tags.like(0)));
    const Cell way(found);
    b.space = 0;
    const Node is_hit = (*way).view(DType::boolean);
    const BlockId nothing = b.nested([] {});
    b.add(If{is_hit.id(), nothing, b.nested([&] {
               tag_.set(tag);
               high_.set(high_word(parameter >= 0 ? array_address(b, parameter) : base));
               b.add(Call{miss_routine});
               way.set(*tag_);
             }),
             If::Kind::seldom_fails});
    b.space = line_space_;
    return {*way, address & (sets_ * line - 1)};
  }

  ValueId define(ValueId id) override {
    const Value& value = source[id];
    if (value.op != Op::element || !is_cached(source, static_cast<Access>(value.number), b.space))
      return Rewriter::define(id);
    const Statement statement{Define{id}, b.where, b.space};
    const auto [way, offset] = look_up(Reference::of(source, statement).value());
    b.where = statement.where;
    const int size = size_of(value.type.dtype);
    if (size < 4) return way.make(Op::load, value.type, offset.id()).id();
    const Node quadword = way.make(Op::load, {value.type.dtype, 16 / size}, offset.id());
    return quadword.native(spu::rotqby, value.type.dtype, offset).lane(0).id();
  }

  void rewrite(const Statement& statement) override {
    const auto* order = std::get_if<Order>(&statement.what);
    if ((order != nullptr && (*order == Order::memory || *order == Order::registers)) ||
        (writes_ && std::holds_alternative<Return>(statement.what)))
      b.add(Call{flush_routine});
    const auto own = Reference::of(source, statement);
    if (!own || !is_cached(source, own->access, statement.space))
      return Rewriter::rewrite(statement);
    const auto [way, offset] = look_up(*own);
    b.where = statement.where;
    store(way + offset, (*this)[own->value]);
    b.where = {object::overhead::write_back, 1};
    b.space = dirty_space_;
    const std::array last_bits{Scalar::of(0), Scalar::of(0), Scalar::of(0),
                               Scalar::of((1 << own->size()) - 1)};
    const Node shift = ~offset & (line - own->size());
    const Node mark = Node(b, b.constant(DType::int32, last_bits))
                          .native(spu::shlqbybi, DType::int32, shift)
                          .native(spu::shlqbi, DType::int32, shift);
    const Node place =
        (way + offset).shift_in_zeros(3) + (dirty_ - b.uniform(lines_.id()).value().as<int>() / 8);
    store(place, load(place, words) | mark);
  }

  const bool writes_;
  const int sets_;
  // In the local store
  const Node lines_, dirty_, tags_, turns_, log_, highs_, scratch_;
  // The length of the log, and what the routines take and give
  const Cell filled_, slot_, tag_, high_;
  const Space line_space_, tag_space_, dirty_space_;
  std::map<int, Node> segments_;  // by parameter
};

}  // namespace

std::int64_t cache_size(const Facts& facts) {
  return std::int64_t{facts.cache_sets} * (ways * (line + 16 + 4) + 32) + 128 * 4 + 2 * line;
}

Tree expand_cache(const Tree& tree) {
  bool is_used = false;
  bool writes = false;
  tree.walk(0, [&](const Statement& statement) {
    const auto own = Reference::of(tree, statement);
    if (!own || !is_cached(tree, own->access, statement.space)) return;
    is_used = true;
    writes |= own->is_store;
  });
  return is_used ? CacheExpander(tree, writes).run() : tree;
}

}  // namespace synth::transform

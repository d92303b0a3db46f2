// The SPUs' half of an offloaded kernel: a loop that waits for mail, and runs the region it names.
// What was recorded for the PPE gets an SPU's sizes on the way, and its subscripts become remote.
#include <fmt/core.h>

#include <algorithm>

#include "kernel/allocator.hpp"
#include "object/abi.hpp"
#include "transform/dma.hpp"
#include "transform/references.hpp"
#include "transform/regions.hpp"
#include "transform/rewriter.hpp"
#include "transform/values.hpp"

namespace synth::transform {
namespace {

Facts facts_for_spus(const Tree& tree) {
  Facts facts{.isa = Isa::spu,
              .owner = tree.owner,
              .messages = tree.messages,
              .accesses = 1,
              .writes_by_address = true,
              .spaces = tree.spaces,
              .cache_sets = tree.cache_sets};
  facts.signature = {.parameters = tree.signature.parameters,
                     .takes_rank = true,
                     .takes_workspace = tree.signature.takes_workspace};
  return facts;
}

class SpuOutliner : public Rewriter {
 public:
  SpuOutliner(const Tree& tree, const std::vector<Region>& regions, bool simdizes, bool maps)
      : Rewriter(tree, facts_for_spus(tree)),
        regions_(regions),
        simdizes_(simdizes),
        maps_(maps),
        block_(allocate(b, "the values from the PPE", largest_block(regions))) {
    for (ValueId id = 0; id < std::ssize(tree.values); ++id) {
      Value value = tree[id];
      if (value.op != Op::extent && value.op != Op::rank && value.op != Op::workers) continue;
      value.type = {DType::int32};
      replace(id, Node(b, b.declare(value)).as(DType::int64));
    }
  }

 private:
  void copy(BlockId block) override {
    if (block != 0) return Rewriter::copy(block);
    std::map<int, const Statement*> callees;
    for (const Region& region : regions_)
      callees.insert(region.callees.begin(), region.callees.end());
    for (const auto& [number, statement] : callees) add_subroutine(*statement);
    add_nests();
    const Where waiting{object::overhead::barrier, 1};
    const auto mail = [&] { return read_channel(b, spu::SPU_RdInMbox); };
    b.where = waiting;
    const Node high = mail().as(DType::int64) << 32;
    const Node address = high | mail().as(DType::int64);
    const Cell command(block_.like(exit_command));
    const auto has_work = [&] {
      command.set(mail().as(DType::int32));
      return ~(*command).is(exit_command);
    };
    const std::size_t lasting = b.tree.allocations.size();
    repeat_while(b, has_work, [&] {
      for (const Region& region : regions_) {
        when((*command).is(command_for(region, regions_)), [&] { run_region(region, address); });
        b.tree.allocations.resize(lasting);
        b.where = waiting;
      }
      write_channel(spu::SPU_WrOutMbox, *command);
    });
    // The regions' arrays take turns in one place, which later passes must leave alone.
    if (const std::int64_t used = room_left(b.tree) - lowest_allocation(b.tree); used > 0)
      allocate(b, "the local arrays of the offloaded loops", used);
  }

  void begin_part(const Surroundings& part) {
    for (const ValueId id : part.derived) replace(id, {b, Rewriter::define(id)});
    own_blocks_.insert(part.blocks.begin(), part.blocks.end());
  }

  /// Each region has its own copies of outer values, so a subroutine gets them in variables.
  void add_subroutine(const Statement& statement) {
    const Surroundings part(source, {&statement});
    for (const ValueId id : part.values) {
      if (!passed_.contains(id))
        passed_.emplace(id, Node::of(b, source[id].type.dtype, 0).splat(source[id].type.lanes));
    }
    b.where = statement.where;
    const auto& [number, body] = std::get<Subroutine>(statement.what);
    const BlockId original = body;
    b.add(Subroutine{number, b.nested([&] {
                       begin_part(part);
                       for (const ValueId id : part.values) replace(id, *passed_.at(id));
                       copy(original);
                     })});
  }

  void move_block(int opcode, Node address, int begin, int end) {
    if (begin != end) dma_and_wait(opcode, block_ + begin, address + begin, end - begin);
  }

  void take_values(const Region& region) {
    begin_part(region.own);
    for (const auto& [id, offset] : region.values)
      replace(id, take_from_block(block_, offset, source[id].type));
  }
  Node take_input(const Region& region, VariableId id) {
    return take_from_block(block_, region.inputs.at(id), source.variables[id].type);
  }

  void add_nests() {
    int bytes = 0;
    for (const Region& region : regions_)
      bytes = std::max(bytes, region.mapping ? region.mapping->bytes() : 0);
    if (bytes == 0 || !maps_) return;
    const Node room = allocate(b, "the tiles", bytes);
    b.where = {"<tile transfers>", 1};
    const polyhedral::Transfers& transfers = transfers_.emplace(b);
    for (const Region& region : regions_) {
      if (!region.mapping) continue;
      const auto enter = [this, &region] {
        take_values(region);
        for (const ValueId id : region.mapping->nest.invariants) {
          replace(id, source[id].op == Op::read
                          ? take_input(region, static_cast<VariableId>(source[id].number))
                          : Node(b, Rewriter::define(id)));
        }
      };
      b.where = region.statements[0]->where;
      region.mapping->report(b.tree);
      nests_[&region] =
          region.mapping->add_routines(transfers, room,
                                       {enter, [this](ValueId id) { return (*this)[id]; },
                                        [this](VariableId id) { return cell(id); }});
    }
  }

  void run_region(const Region& region, Node address) {
    b.where = region.statements[0]->where;
    move_block(spu::MFC_GET, address, 0, region.inputs_end);
    take_values(region);
    for (const auto& [id, offset] : region.values) {
      if (passed_.contains(id)) passed_.at(id).set((*this)[id]);
    }
    for (const auto& [id, offset] : region.inputs)
      Cell(b, own_variable(id)).set(take_input(region, id));
    if (const auto nest = nests_.find(&region); nest != nests_.end()) {
      nest->second();
    } else {
      for (const Statement* statement : region.statements) rewrite(*statement);
    }
    b.add(Order::memory);
    if (region.outputs.empty()) return;
    when(worker_rank(b).is(0), [&] {
      for (const auto& [id, offset] : region.outputs) put_in_block(block_, offset, *cell(id));
      move_block(spu::MFC_PUT, address, region.inputs_end, region.size);
    });
  }

  /// A pin names a register of the PPE.
  VariableId own_variable(VariableId id) {
    const VariableId own = variable(id);
    b.tree.variables[own].pinned = none;
    b.tree.variables[own].named_by_raw_code = false;
    return own;
  }

  [[noreturn]] void refuse(const std::string& what) const { fail(what + " cannot be offloaded"); }

  /// Whether the array is in the local store.
  bool is_private(const Reference& own) {
    const Space space = own.statement->space;
    const SpaceInfo& info = source.space(space);
    if (info.parameter < none)
      refuse("a stored variable, or an array that is known only by its address,");
    if (info.parameter == none && own_blocks_.contains(info.block)) return true;
    if (info.parameter == none && own.is_store) {
      fail(
          fmt::format("local array '{}' is the PPE's, and SPUs can only read it; make it inside "
                      "the loop or the region, or pass an array",
                      info.name));
    }
    b.tree.spaces[space - first_array_space].is_cached = true;
    return false;
  }

  /// Returns what is loaded. A vector in main memory goes lane by lane.
  std::optional<Node> access(const Reference& own) {
    const bool is_local = is_private(own);
    const Node address = (*this)[own.address].as(is_local ? DType::int32 : DType::int64);
    const Node index = (*this)[own.index].as(DType::int32);
    const Access access = is_local ? own.access : Access::remote;
    const int count = is_local ? 1 : own.type.lanes;
    std::optional<Node> result;
    for (int lane = 0; lane < count; ++lane) {
      if (own.is_store) {
        const Node value = (*this)[own.value];
        b.add(StoreElement{address.id(), (index + lane).id(),
                           (is_local ? value : value.lane(lane)).id(), access});
        continue;
      }
      const Node loaded = address.make(Op::element, {own.type.dtype, own.type.lanes / count},
                                       (index + lane).id(), none, static_cast<int>(access));
      result = result ? result->with_lane(lane, loaded) : loaded.splat(count);
    }
    return result;
  }

  Node allocate_private(const Value& frame) {
    std::int64_t used = 0;
    const auto own = std::ranges::find_if(source.allocations, [&](const Allocation& each) {
      return (used += each.size) == frame.number;
    });
    return allocate(b, own->name, own->size).as(DType::int64);
  }

  ValueId define(ValueId id) override {
    const Value& value = source[id];
    const Statement statement{Define{id}, b.where, b.space};
    if (const auto own = Reference::of(source, statement)) return access(*own).value().id();
    if (value.op == Op::frame) return allocate_private(value).id();
    if (value.op == Op::native) refuse("an instruction of the PPE");
    if (value.op == Op::load_register || value.op == Op::load) refuse("a use of another SPU");
    return Rewriter::define(id);
  }

  void rewrite(const Statement& statement) override {
    if (const auto own = Reference::of(source, statement)) return static_cast<void>(access(*own));
    if (std::holds_alternative<Raw>(statement.what)) refuse("a raw instruction");
    if (std::holds_alternative<Store>(statement.what)) refuse("a use of another SPU");
    if (const auto* assign = std::get_if<Assign>(&statement.what)) own_variable(assign->variable);
    Rewriter::rewrite(statement);
  }

  void mark_for_spus(const Loop& loop, Loop& copy) {
    constexpr std::array schedules{"static", "dynamic", "guided"};
    if (simdizes_ && is_innermost(source, loop) && loop.simd == Loop::Simd::no && loop.step == 1)
      copy.simd = Loop::Simd::if_possible;
    copy.chooses_buffers = loop.parallel;
    if (loop.parallel)
      b.tree.remark(b.where, fmt::format("the loop runs on the SPUs, with a {} schedule",
                                         schedules[static_cast<int>(loop.sharing.schedule)]));
  }

  /// An SPU counts in 32 bits, so the index becomes the distance from the beginning.
  void loop(const Loop& loop) override {
    Loop own = loop;
    mark_for_spus(loop, own);
    if (loop.leaves_early && !loop.parallel) return Rewriter::loop(own);
    const Node begin = (*this)[loop.begin];
    const std::int64_t unit = loop.active != none ? 1 : loop.step;
    const Node span = span_of(loop).max(begin.like(0));
    const Node count =
        ((span + (std::abs(unit) - 1)).as_unsigned() / std::abs(unit)).as(DType::int64);
    b.check(count, count.like(object::spu_max_extent + 1),
            "an offloaded loop can have up to 2 billion trips");
    own.step /= unit;
    for (Reduction& reduction : own.reductions) reduction.variable = variable(reduction.variable);
    count_to(count.as(DType::int32), own, [&](Node index, Loop& made) {
      replace(loop.index, begin + index.as(DType::int64) * unit);
      if (loop.active != none) {
        made.active = b.declare({Op::active, index.type()});
        replace(loop.active, Node(b, made.active).as(DType::int64));
      }
      copy(loop.body);
    });
  }

  const std::vector<Region>& regions_;
  const bool simdizes_, maps_;
  const Node block_;
  std::set<BlockId> own_blocks_;
  std::map<ValueId, Cell> passed_;
  std::optional<polyhedral::Transfers> transfers_;
  std::map<const Region*, std::function<void()>> nests_;
};

}  // namespace

Tree outline_for_spus(const Tree& tree, const std::vector<Region>& regions, bool simdizes,
                      bool maps) {
  return SpuOutliner(tree, regions, simdizes, maps).run();
}

}  // namespace synth::transform

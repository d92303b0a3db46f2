// The PPE's half of an offloaded kernel: each region becomes mail to the SPUs, and a wait for
// theirs.
#include <algorithm>

#include "kernel/allocator.hpp"
#include "synth/isa/spu.hpp"
#include "transform/regions.hpp"
#include "transform/rewriter.hpp"
#include "transform/values.hpp"

namespace synth::transform {
namespace {

class PpeOutliner : public Rewriter {
 public:
  PpeOutliner(const Tree& tree, const std::vector<Region>& regions, Facts facts)
      : Rewriter(tree, std::move(facts)),
        regions_(regions),
        block_(allocate(b, "the values that pass to the SPUs", largest_block(regions))) {
    b.tree.signature.takes_rank = true;
    for (const Statement& statement : tree.blocks[0]) {
      if (!std::holds_alternative<Subroutine>(statement.what)) note_calls(statement);
    }
    send(block_.shift_in_zeros(32));
    send(block_);
  }

 private:
  [[nodiscard]] auto region_of(const Statement& statement) const {
    return std::ranges::find_if(regions_, [&](const Region& region) {
      return std::ranges::count(region.statements, &statement) != 0;
    });
  }

  void note_calls(const Statement& statement) {
    if (region_of(statement) != regions_.end()) return;
    if (std::holds_alternative<Call>(statement.what)) called_.merge(source.callees(statement));
    for (const BlockId child : source.children(statement)) {
      for (std::size_t i = 0; child != none && i < source.blocks[child].size(); ++i)
        note_calls(source.blocks[child][i]);
    }
  }

  /// `action` gets the address of the problem state.
  void each_spu(auto action) {
    b.add(Order::registers);
    count_to(worker_count(b), {}, [&](Node number, Loop& /*loop*/) {
      action(number * spu::spu_spacing + (spu::first_local_store + spu::local_store_size));
    });
    b.add(Order::registers);
  }
  void send(Node word) {
    each_spu([&](Node state) { store(state + spu::PS_IN_MBOX, word.as(DType::uint32)); });
  }
  void wait_for_answers() {
    const auto read = [](Node address) { return address.make(Op::load_register, {DType::uint32}); };
    each_spu([&](Node state) {
      repeat_while(
          b, [&] { return (read(state + spu::PS_MBOX_STATUS) & 0xFF).is(0); },
          [&] { b.add(Order::pause); });
      read(state + spu::PS_OUT_MBOX);
    });
  }

  void run_region(const Region& region) {
    for (const auto& [id, offset] : region.values) put_in_block(block_, offset, (*this)[id]);
    for (const auto& [id, offset] : region.inputs) put_in_block(block_, offset, *cell(id));
    send(block_.like(command_for(region, regions_)));
    wait_for_answers();
    for (const auto& [id, offset] : region.outputs)
      cell(id).set(take_from_block(block_, offset, source.variables[id].type));
  }

  /// What the SPUs cannot take runs here, where a bad subscript faults in its turn.
  void run_nest(const Region& region, const polyhedral::Mapping& mapping) {
    for (const ValueId id : mapping.nest.invariants) replace(id, {b, define(id)});
    const Node safe = mapping.is_safe(b, [&](ValueId id) { return (*this)[id]; });
    when(safe, [&] { run_region(region); });
    when(~safe, [&] {
      for (const Statement* loop : region.statements) Rewriter::rewrite(*loop);
    });
  }

  void rewrite(const Statement& statement) override {
    if (const auto region = region_of(statement); region != regions_.end()) {
      if (&statement == region->statements.back())
        region->mapping ? run_nest(*region, *region->mapping) : run_region(*region);
      return;
    }
    const auto* subroutine = std::get_if<Subroutine>(&statement.what);
    if (std::holds_alternative<Barrier>(statement.what) ||
        (subroutine != nullptr && !called_.contains(subroutine->number)))
      return;
    if (std::holds_alternative<Return>(statement.what)) send(block_.like(exit_command));
    Rewriter::rewrite(statement);
  }

  void copy(BlockId block) override {
    Rewriter::copy(block);
    if (block == 0 && !source.signature.result) send(block_.like(exit_command));
  }

  const std::vector<Region>& regions_;
  const Node block_;
  std::map<int, const Statement*> called_;  // by the code that stays
};

}  // namespace

Tree outline_for_ppe(const Tree& tree, const std::vector<Region>& regions, Facts facts) {
  return PpeOutliner(tree, regions, std::move(facts)).run();
}

}  // namespace synth::transform

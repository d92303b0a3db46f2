#include "optimizer/optimize.hpp"

#include <fmt/core.h>

#include "optimizer/addresses.hpp"
#include "optimizer/passes.hpp"

namespace synth::optimizer {
namespace {

struct Room {
  int bytes;
  int user = none;  // the word that has an address there
};

/// The program must end before the first place that it uses by number.
Room find_room(const Code& code, const object::Program& program) {
  Room room{static_cast<int>(program.room_in_local_store())};
  const auto size = static_cast<int>(4 * program.words.size());
  Addresses addresses;
  for (const Block& block : code.blocks) {
    for (const Op& op : block.ops) {
      const bool starts_dma = op.is(spu::wrch) && op.operands[0] == spu::MFC_LSA;
      const Address followed = addresses.follow(op);
      const Address used = starts_dma ? addresses[op.operands[1]] : followed;
      // Programs put addresses in registers with ila, and add to them in ways that are not
      // followed.
      const bool may_be_base = op.is(spu::ila) && program.signature.untyped && used.offset >= size;
      const bool is_use = starts_dma || may_be_base || (op.accesses() && op.space == 0) ||
                          (op.branches() && op.target);
      if (is_use && used.root == Address::zero && used.offset > 0 && used.offset < room.bytes)
        room = {used.offset & ~15, op.origin};
      if (op.leaves()) addresses = {};
    }
  }
  return room;
}

object::Program finish(Code code, const object::Program& program, bool pipelines, int alignment) {
  if (pipelines) {
    pipeline_loops(code);
    find_liveness(code);
  }
  for (Block& block : code.blocks) {
    if (block.kind == Block::Kind::free) reorder(block, code.scratch);
  }
  add_hints(code);
  return lower(code, program, alignment);
}

}  // namespace

object::Program optimize(const object::Program& program, const Notes* notes) {
  if (program.memory_size() > spu::local_store_size)
    throw Refusal("the program does not fit the local store");
  Code code = lift(program, notes);
  const Room room = find_room(code, program);
  find_liveness(code);
  make_selects(code);
  std::size_t size = 0;
  for (const bool pipelines : {true, false}) {
    object::Program result = finish(code, program, pipelines, notes != nullptr ? 16 : 128);
    size = result.memory_size();
    if (size <= static_cast<std::size_t>(room.bytes)) return result;
  }
  const std::string problem = fmt::format("the scheduled program has {} bytes", size);
  if (room.user == none)
    throw Refusal(fmt::format("{}, and the local store has room for {}", problem, room.bytes));
  throw Refusal(program.lines[room.user].prefix(
      fmt::format("{}, and would cover the address 0x{:x} that is used here; use a label", problem,
                  room.bytes)));
}

}  // namespace synth::optimizer

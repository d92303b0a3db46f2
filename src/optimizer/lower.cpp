// From blocks back to a program's words.
#include "optimizer/passes.hpp"

namespace synth::optimizer {
namespace {

using Kind = Block::Kind;

class Lowerer {
 public:
  Lowerer(const Code& code, const object::Program& old, int data_alignment)
      : code_(code), old_(old), program_(old), begins_(code.labels, none), ends_(code.labels) {
    int address = 0;
    for (const Block& block : code.blocks) {
      const bool is_empty = block.ops.empty() && old.zeros == 0;
      if (block.kind == Kind::data && !is_empty)
        address += (block.old_address - address) & (data_alignment - 1);
      if (block.is_open()) address += address & 4;
      begins_[block.label] = address;
      ends_[block.label] = address += 4 * static_cast<int>(block.ops.size());
    }
  }

  object::Program run() {
    program_.words.clear();
    program_.lines = {};
    program_.guards.clear();
    program_.symbols.clear();
    program_.address_uses.clear();
    for (const Block& block : code_.blocks) {
      const bool is_data = block.kind == Kind::data;
      while (here() < begins_[block.label]) add(is_data ? 0 : spu::lnop().word(), {});
      program_.text_words = program_.words.size();
      for (const Op& op : block.ops) add(op, is_data);
    }
    for (const auto& [name, place] : code_.symbols) {
      if (place.label == none || begins_[place.label] != none)
        program_.symbols[name] = address_of(place);
    }
    program_.has_addresses = !program_.address_uses.empty();
    return std::move(program_);
  }

 private:
  [[nodiscard]] int here() const { return 4 * static_cast<int>(program_.words.size()); }
  [[nodiscard]] int address_of(Place place) const {
    return (place.label != none ? begins_[place.label] : 0) + place.offset;
  }

  void add(std::uint32_t word, Where where) {
    program_.words.push_back(word);
    program_.lines.add(where);
  }

  void add(Op op, bool is_data) {
    if (op.hinted != none) {
      op.operands[0] = ends_[op.hinted] - 4 - here();
      const bool is_gone = begins_[op.hinted] == none || (op.target && op.target->label != none &&
                                                          begins_[op.target->label] == none);
      if (is_gone || !op.row->fields[0]->accepts(op.operands[0]))
        op = Op::of(spu::lnop(), op.origin);
    }
    if (op.target) {
      const int last = op.row != nullptr ? op.row->arity - 1 : 0;
      const bool is_relative =
          op.row != nullptr && op.row->fields[last]->role == isa::Role::relative;
      op.operands[last] = address_of(*op.target) - (is_relative ? here() : 0);
      if (op.row == nullptr) op.other_bits = op.operands[last];
      if (!is_relative && op.target->label != none)
        program_.address_uses.push_back({program_.words.size(), true});
    }
    if (const auto guard = old_.guards.find(op.origin); guard != old_.guards.end() && op.halts())
      program_.guards[program_.words.size()] = {guard->second.message, op.operands[1],
                                                op.operands[2]};
    add(op.word(), is_data ? Where() : old_.lines[op.origin]);
  }

  const Code& code_;
  const object::Program& old_;
  object::Program program_;
  std::vector<int> begins_, ends_;  // by label
};

}  // namespace

object::Program lower(const Code& code, const object::Program& old, int data_alignment) {
  return Lowerer(code, old, data_alignment).run();
}

}  // namespace synth::optimizer

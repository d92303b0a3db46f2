// The Recorder's rules for raw instructions and labels.
#include <fmt/core.h>

#include "isa/table.hpp"
#include "kernel/recorder.hpp"
#include "synth/support/error.hpp"

namespace synth::kernel {

int Recorder::add_checked(const Instruction& instruction, Where place) {
  at(place);
  const isa::Row& row = instruction.row();
  if (row.isa != tree.isa) {
    throw TypeError(
        where.prefix(fmt::format("{} is {} instruction, and this is {} stream", row.mnemonic(),
                                 row.isa == Isa::spu ? "an SPU" : "a PowerPC",
                                 row.isa == Isa::spu ? "a PowerPC" : "an SPU")));
  }
  if (instruction.owner() != 0) {
    if (instruction.owner() != tree.owner)
      fail(row.mnemonic() + ": an operand belongs to another stream");
    for (std::size_t i = 0; i < row.arity; ++i) {
      if (!instruction.is_symbol(i) || !isa::is_register(row.fields[i]->kind)) continue;
      if (i == 0 && (row.effects & isa::effect::multiple) != 0)
        fail(row.mnemonic() + " uses a run of registers, which a variable cannot start");
      VariableInfo& variable = tree.variables[instruction.operand(i)];
      check_in_scope(variable.block, "variable");
      variable.named_by_raw_code = true;
    }
  }
  tree.has_raw_branches |= row.has_label;
  tree.raw_usage.add(instruction);
  const bool matters_later = instruction.owner() != 0 || row.has_label ||
                             (row.base().effects & isa::effect::branches) != 0;
  return matters_later ? add_raw(instruction) : add_raw(instruction.word());
}

Label Recorder::add_label(std::string name) {
  labels_[tree.labels] = {
      name.empty() ? fmt::format("label {}", tree.labels) : fmt::format("label '{}'", name), where};
  return {tree.owner, tree.labels++};
}

void Recorder::bind(Label label) {
  if (label.owner != tree.owner) fail("this label belongs to another stream");
  LabelInfo& info = labels_[label.id];
  if (info.block != none) fail(info.name + " is bound already");
  info.block = block();
  add(Bind{label.id});
}

void Recorder::check_targets(const Raw& run, BlockId block) const {
  for (const auto& [index, instruction] : tree.raw.whole_in(run)) {
    const int at = index - run.first;
    const isa::Row& row = instruction.row();
    const auto reject = [&](const std::string& problem) {
      throw SynthesisError(tree.raw.lines[run.first + at].prefix(row.mnemonic() + ": " + problem));
    };
    for (std::size_t i = 0; i < row.arity; ++i) {
      if (row.fields[i]->kind != isa::Kind::label) continue;
      if (instruction.is_symbol(i)) {
        const LabelInfo& label = labels_.at(instruction.operand(i));
        if (label.block == none) {
          reject(fmt::format("{}, made at line {}, is never bound; place it with bind()",
                             label.name, label.made.line));
        }
        if (label.block != block)
          reject(label.name + " lies across the edge of a synthetic loop or branch");
      } else if (row.fields[i]->role == isa::Role::relative && tree.is_generated()) {
        const int target = at + instruction.operand(i) / 4;
        if (target < 0 || target > run.count)
          reject("the displacement leaves its run of raw instructions; use a label");
      }
    }
  }
}

void Recorder::check_raw_targets() const {
  if (!tree.has_raw_branches) return;
  for (BlockId id = 0; id < static_cast<BlockId>(tree.blocks.size()); ++id) {
    for (const Statement& statement : tree.blocks[id]) {
      if (const auto* run = std::get_if<Raw>(&statement.what)) check_targets(*run, id);
    }
  }
}

}  // namespace synth::kernel

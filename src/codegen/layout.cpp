#include "codegen/layout.hpp"

#include <utility>

#include "isa/table.hpp"
#include "synth/isa/ppc.hpp"
#include "synth/support/error.hpp"

namespace synth::codegen {
namespace {

std::vector<int> label_addresses(const MachineCode& code, int address) {
  std::vector<int> addresses(code.labels);
  for (const Item& item : code.items) {
    if (item.label >= 0) addresses[item.label] = address;
    address += item.size();
  }
  address = (address + 15) & ~15;
  for (const auto& [bytes, label] : code.pool)
    addresses[label] = std::exchange(address, address + 16);
  return addresses;
}

/// Returns whether anything changed, which may put further branches out of reach.
bool lengthen_branches(MachineCode& code, const std::vector<int>& addresses, int address) {
  const isa::Row& conditional = isa::row_at(Isa::ppc, ppc::bc.index);
  std::vector<std::size_t> far;
  for (std::size_t at = 0; at < code.items.size(); ++at) {
    const Item& item = code.items[at];
    if (item.instruction && !item.raw && &item.instruction->row() == &conditional &&
        item.instruction->is_symbol(2) &&
        !conditional.fields[2]->accepts(addresses[item.instruction->operand(2)] - address)) {
      far.push_back(at);
    }
    address += item.size();
  }
  if (far.empty()) return false;
  std::vector<Item> items;
  for (std::size_t at = 0, next = 0; at < code.items.size(); ++at) {
    items.push_back(code.items[at]);
    if (next == far.size() || far[next] != at) continue;
    ++next;
    const Instruction branch = items.back().instruction.value();
    const int bo = branch.operand(0);
    items.back().instruction = ppc::bc(bo ^ ((bo & 16) != 0 ? 2 : 8), branch.operand(1), 8);
    items.push_back(
        {.instruction = ppc::b(Label{code.owner, branch.operand(2)}), .where = items.back().where});
  }
  code.items = std::move(items);
  return true;
}

std::uint32_t encode(Instruction instruction, int address, const std::vector<int>& addresses) {
  for (std::size_t i = 0; i < instruction.row().arity; ++i) {
    if (!instruction.is_symbol(i)) continue;
    const bool relative = instruction.row().fields[i]->role == isa::Role::relative;
    if (!relative && instruction.row().isa == Isa::ppc) {
      throw SynthesisError(instruction.row().mnemonic() +
                           ": PPE code has no fixed address; use a relative branch");
    }
    instruction.resolve(i, addresses[instruction.operand(i)] - (relative ? address : 0));
  }
  return instruction.word();
}

}  // namespace

void lay_out(MachineCode& code, const kernel::Tree& tree, object::Program& program) {
  const auto start = static_cast<int>(4 * program.words.size());
  std::vector<int> addresses = label_addresses(code, start);
  while (lengthen_branches(code, addresses, start)) addresses = label_addresses(code, start);
  program.words.reserve(code.items.size() + tree.raw.size());

  const auto add = [&](const Instruction& instruction, Where where) {
    for (std::size_t i = 0; instruction.row().has_label && i < instruction.row().arity; ++i) {
      if (instruction.is_symbol(i) && instruction.row().fields[i]->role == isa::Role::absolute)
        program.address_uses.push_back({program.words.size(), true});
    }
    try {
      program.words.push_back(
          encode(instruction, 4 * static_cast<int>(program.words.size()), addresses));
    } catch (const SynthesisError& error) {
      throw SynthesisError(where.prefix(error.what()));
    }
    program.lines.add(where);
  };
  for (const Item& item : code.items) {
    if (const auto [first, count] = item.run; count > 0) {
      tree.raw.lines.append_words(first, count, program.words);
      program.lines.add(tree.raw.lines, first, count);
    }
    if (!item.instruction) continue;
    if (item.guard >= 0)
      program.guards[program.words.size()] = {
          tree.messages[item.guard], item.instruction->operand(1), item.instruction->operand(2)};
    add(*item.instruction, item.where);
  }
  for (const auto& [bytes, label] : code.pool) {
    program.words.resize(addresses[label] / 4);
    for (const std::uint32_t word : kernel::words_of(bytes)) program.words.push_back(word);
  }
}

}  // namespace synth::codegen

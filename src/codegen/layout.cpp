#include "codegen/layout.hpp"

#include <algorithm>
#include <utility>

#include "isa/table.hpp"
#include "synth/isa/ppc.hpp"
#include "synth/support/error.hpp"

namespace synth::codegen {
namespace {

std::vector<int> label_addresses(const MachineCode& code, const kernel::Tree& tree, int start) {
  std::vector<int> addresses(code.labels);
  const auto place = [&](const std::vector<Item>& items, int address) {
    for (const Item& item : items) {
      if (item.label >= 0) addresses[item.label] = address;
      address += item.size();
    }
    return address;
  };
  for (const std::vector<Item>& segment : code.segments) place(segment, tree.overlays.address);
  int address = (place(code.items, start) + 15) & ~15;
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

/// `base` is where the program's first word goes.
void append(const std::vector<Item>& items, const kernel::Tree& tree,
            const std::vector<int>& addresses, int base, object::Program& program) {
  for (const Item& item : items) {
    if (const auto [first, count] = item.run; count > 0) {
      tree.raw.lines.append_words(first, count, program.words);
      program.lines.add(tree.raw.lines, first, count);
    }
    if (!item.instruction) continue;
    const Instruction& instruction = *item.instruction;
    const std::size_t word = program.words.size();
    if (item.guard >= 0)
      program.guards[word] = {tree.messages[item.guard].text, instruction.operand(1),
                              instruction.operand(2)};
    for (std::size_t i = 0; instruction.row().has_label && i < instruction.row().arity; ++i) {
      if (instruction.is_symbol(i) && instruction.row().fields[i]->role == isa::Role::absolute)
        program.address_uses.push_back({word, true});
    }
    try {
      program.words.push_back(encode(instruction, base + 4 * static_cast<int>(word), addresses));
    } catch (const SynthesisError& error) {
      throw SynthesisError(item.where.prefix(error.what()));
    }
    program.lines.add(item.where);
  }
}

void take_out_segments(MachineCode& code, const kernel::Overlays& overlays) {
  code.segments.resize(overlays.count);
  std::vector<Item>* home = &code.items;
  for (const Item& item : std::exchange(code.items, {})) {
    if (const auto found = overlays.segments.find(item.subroutine);
        found != overlays.segments.end())
      home = &code.segments[found->second];
    home->push_back(item);
    if (item.flow == Flow::exit) home = &code.items;
  }
}

}  // namespace

void lay_out(MachineCode& code, const kernel::Tree& tree, object::Program& program) {
  const kernel::Overlays& overlays = tree.overlays;
  if (overlays.count > 0) take_out_segments(code, overlays);
  const auto start = static_cast<int>(4 * program.words.size());
  std::vector<int> addresses = label_addresses(code, tree, start);
  while (lengthen_branches(code, addresses, start)) addresses = label_addresses(code, tree, start);
  program.words.reserve(code.items.size() + tree.raw.size());
  append(code.items, tree, addresses, 0, program);
  for (const auto& [bytes, label] : code.pool) {
    program.words.resize(addresses[label] / 4);
    for (const std::uint32_t word : kernel::words_of(bytes)) program.words.push_back(word);
  }
  for (const std::vector<Item>& segment : code.segments) {
    object::Program own{.isa = tree.isa, .origin = static_cast<std::uint32_t>(overlays.address)};
    append(segment, tree, addresses, overlays.address, own);
    own.text_words = own.words.size();
    if (4 * std::ssize(own.words) > overlays.size)
      throw SynthesisError(segment.back().where.prefix("this subroutine has outgrown its overlay"));
    std::ranges::copy(own.words,
                      overlays.image->begin() + overlays.size / 4 * std::ssize(program.overlays));
    program.overlays.push_back(std::move(own));
  }
}

}  // namespace synth::codegen

#include "codegen/generate.hpp"

#include <algorithm>

#include "codegen/frame.hpp"
#include "codegen/layout.hpp"
#include "codegen/registers.hpp"
#include "codegen/selector.hpp"
#include "kernel/allocator.hpp"
#include "object/abi.hpp"
#include "optimizer/optimize.hpp"
#include "synth/isa/spu.hpp"

namespace synth::codegen {
namespace {

MachineCode select(const kernel::Tree& tree) {
  return (tree.isa == Isa::ppc ? make_ppe_selector : make_spu_selector)(tree)->run();
}

/// Adds what follows from raw instructions and pinned variables.
object::Signature finished_signature(const kernel::Tree& tree) {
  object::Signature signature = tree.signature;
  signature.untyped = signature.parameters.empty() && !signature.takes_rank &&
                      (!tree.raw.empty() || !tree.is_generated());
  signature.has_raw_code = !tree.raw.empty();
  signature.returns_register = !tree.is_generated() || tree.raw_usage.writes(isa::Kind::gpr, 3);
  for (const kernel::VariableInfo& variable : tree.variables) {
    const bool is_fp_return = tree.isa == Isa::ppc && variable.pinned == 1 &&
                              !variable.type.is_vector() && is_float(variable.type.dtype);
    if (is_fp_return && !signature.result && !signature.returns_register)
      signature.result = {variable.type.dtype, 1};
  }
  return signature;
}

optimizer::Notes make_notes(const MachineCode& code, const kernel::Tree& tree, std::size_t words,
                            Optimize optimize) {
  constexpr int most_results = 8;
  optimizer::Notes notes;
  for (const Item& item : code.items) {
    const bool is_pinned = optimize != Optimize::everything && (item.raw || item.run.count > 0);
    notes.words.insert(notes.words.end(), item.size() / 4, {item.space, is_pinned, item.pipelines});
  }
  notes.words.resize(words);
  for (int reg = 0; reg < 128; ++reg)
    notes.reserved[reg] = tree.raw_usage.names(isa::Kind::spu, reg);
  for (int i = 0; tree.signature.result && i < most_results; ++i)
    notes.results.set(object::result_register(isa::Kind::spu) + i);
  return notes;
}

}  // namespace

object::Program extend(object::Program program, const kernel::Tree& tree) {
  if (tree.is_generated() || !tree.signature.parameters.empty()) {
    throw SynthesisError(
        "only raw instructions and labels can be added to assembled or loaded code");
  }
  if (program.text_words != program.words.size() || program.zeros != 0) {
    throw SynthesisError("instructions cannot be added to a program that has data after its text");
  }

  MachineCode code = select(tree);
  while (program.lines.size() < program.words.size()) program.lines.add({});
  lay_out(code, tree, program);
  program.text_words = program.words.size();
  return program;
}

std::map<int, int> measure(const kernel::Tree& tree) {
  MachineCode code = select(tree);
  code.spill_top = spu::local_store_size;
  assign_registers(code, tree.raw_usage);
  std::map<int, int> sizes{
      {kernel::none, 16 * static_cast<int>(code.pool.size()) + code.spill_size}};
  int subroutine = kernel::none;
  for (const Item& item : code.items) {
    if (item.flow == Flow::entry) subroutine = item.subroutine;
    sizes[subroutine] += item.size();
    if (item.flow == Flow::exit) subroutine = kernel::none;
  }
  return sizes;
}

object::Program generate(const kernel::Tree& tree, Optimize optimize) {
  const RawUsage& raw = tree.raw_usage;
  MachineCode code = select(tree);
  code.spill_top = static_cast<int>(kernel::lowest_allocation(tree));
  const bool saves_lr = (raw.effects & isa::effect::sets_lr) != 0 ||
                        std::ranges::count(code.items, Flow::call, &Item::flow) != 0;
  const int frame_size =
      add_frame(code, assign_registers(code, raw), saves_lr, static_cast<int>(tree.most_allocated));

  object::Program program{
      .isa = tree.isa, .signature = finished_signature(tree), .remarks = tree.remarks};
  program.stack_size = frame_size + (tree.raw.empty() ? 0 : object::hand_written_stack);
  lay_out(code, tree, program);
  program.text_words = program.words.size();
  if (tree.isa != Isa::spu) return program;
  if (tree.most_allocated + code.spill_size > 0)
    program.buffers_begin = std::max(code.spill_top - code.spill_size, 1);
  program.areas = tree.areas;
  if (code.spill_size > 0) {
    program.areas.push_back(
        {"spilled values", program.buffers_begin, static_cast<std::uint32_t>(code.spill_size)});
  }
  if (optimize == Optimize::nothing) return program;
  const optimizer::Notes notes = make_notes(code, tree, program.words.size(), optimize);
  return optimizer::optimize(program, &notes);
}

}  // namespace synth::codegen

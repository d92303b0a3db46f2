#include "codegen/generate.hpp"

#include "codegen/frame.hpp"
#include "codegen/layout.hpp"
#include "codegen/registers.hpp"
#include "codegen/selector.hpp"

namespace synth::codegen {
namespace {

MachineCode select(const kernel::Tree& tree, const RawUsage& raw) {
  return (tree.isa == Isa::ppc ? make_ppe_selector : make_spu_selector)(tree, raw)->run();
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
  const RawUsage raw(tree);
  MachineCode code = select(tree, raw);
  program.lines.resize(program.words.size());
  lay_out(code, program);
  program.text_words = program.words.size();
  return program;
}

object::Program generate(const kernel::Tree& tree) {
  const RawUsage raw(tree);
  MachineCode code = select(tree, raw);
  const int frame_size = add_frame(code, assign_registers(code, raw), raw.effects);

  object::Program program{.isa = tree.isa, .signature = tree.signature};
  if (tree.raw.empty()) program.stack_size = frame_size;
  object::Signature& signature = program.signature;
  signature.untyped = signature.parameters.empty() && !signature.takes_rank &&
                      (!tree.raw.empty() || !tree.is_generated());
  signature.has_raw_code = !tree.raw.empty();
  signature.returns_register = !tree.is_generated() || raw.writes(isa::Kind::gpr, 3);
  lay_out(code, program);
  program.text_words = program.words.size();

  program.buffers_begin = tree.buffers_begin;
  return program;
}

}  // namespace synth::codegen

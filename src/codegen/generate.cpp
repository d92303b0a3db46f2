#include "codegen/generate.hpp"

#include <fmt/core.h>

#include "codegen/frame.hpp"
#include "codegen/layout.hpp"
#include "codegen/registers.hpp"
#include "codegen/selector.hpp"
#include "synth/isa/spu.hpp"

namespace synth::codegen {

object::Program generate(const kernel::Tree& tree) {
  const RawUsage raw(tree);
  MachineCode code =
      (tree.isa == Isa::ppc ? make_ppe_selector : make_spu_selector)(tree, raw)->run();
  const int frame_size = add_frame(code, assign_registers(code, raw), raw.effects);

  object::Program program{.isa = tree.isa, .signature = tree.signature};
  if (tree.raw.empty()) program.stack_size = frame_size;
  object::Signature& signature = program.signature;
  signature.untyped = signature.parameters.empty() && !signature.takes_rank &&
                      (!tree.raw.empty() || !tree.is_generated());
  signature.has_raw_code = !tree.raw.empty();
  signature.returns_register = !tree.is_generated() || raw.writes(isa::Kind::gpr, 3);
  lay_out(code, program);

  const std::size_t room = tree.buffers_begin > 0 ? tree.buffers_begin : spu::local_store_size;
  if (tree.isa == Isa::spu && 4 * program.words.size() > room) {
    throw SynthesisError(
        fmt::format("the kernel has {} bytes of code, and the local store has room for {} beside "
                    "its buffers and stack",
                    4 * program.words.size(), room));
  }
  return program;
}

}  // namespace synth::codegen

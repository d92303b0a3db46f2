// Any source assembles, or gets a SynthesisError.
#include <synth/synth.hpp>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  for (const synth::Isa isa : {synth::Isa::ppc, synth::Isa::spu}) {
    try {
      synth::assemble(isa, {reinterpret_cast<const char*>(data), size});
    } catch (const synth::SynthesisError&) {
      continue;
    }
  }
  return 0;
}
